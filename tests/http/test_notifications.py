import base64
import json
import threading
import time

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from goalq.errors import SetupError
from goalq.settings import Settings
from goalq.store.goals import notifications
from goalq.testing import Raw
from goalq_workers.handlers import webhook
from goalq_workers.runtime import open_runtime
from tests.http.harness import SECRET, ok, problem
from tests.support.waiting import free_port, until
from tests.workers.harness import step

NEXT_SECRET = "whsec_" + base64.b64encode(b"the secret that replaces it.....").decode()
SETTINGS = {
    "webhook_hosts": ["127.0.0.1"],
    "webhook_secret": f"{SECRET},{NEXT_SECRET}",
    "tables": {"webhooks": {"retry_seconds": [0.05, 0.05, 0.05], "timeout_seconds": 30}},
}
BIG_REFUND = step("pay", "refund", args={"amount": 500})


def told(site, goal, count=1):
    """The goal's notices, once there are that many and none is pending."""

    def ended():
        found = ok(site.get(f"/v1/goals/{goal['id']}/notices"))["notices"]
        return len(found) == count and all(notice["status"] != "pending" for notice in found) and found

    return until(ended, "the notices to end")


def errors(notice):
    return [attempt["error"] for attempt in notice["tries"]]


def test_a_webhook_gets_the_goal_when_it_waits_and_when_it_ends(site, receiver):
    waiting = site.run(BIG_REFUND, goal="退款给客户", webhook=receiver.url("/both"))
    receiver.awaited("/both", 1)
    site.decide(waiting, "approve")
    first, second = receiver.awaited("/both", 2)
    for secret in (SECRET, NEXT_SECRET):
        assert Webhook(secret).verify(*first) == waiting
        assert Webhook(secret).verify(*second) == site.settled(waiting)
    assert first[1]["webhook-id"] != second[1]["webhook-id"]
    with pytest.raises(WebhookVerificationError):
        Webhook(SECRET).verify(second[0].replace(b"500", b"900"), second[1])
    assert [(n["announces"], n["status"]) for n in told(site, waiting, 2)] == [
        ("waiting", "delivered"),
        ("completed", "delivered"),
    ]


def test_failed_and_cancelled_goals_are_announced(site, receiver):
    site.submit(step("a", "fail"), max_replans=0, webhook=receiver.url("/failed"))
    site.act(site.submit(step("a", "hold", args={"gate": "a"}), webhook=receiver.url("/cancelled")), "cancel")
    for status in ("failed", "cancelled"):
        assert json.loads(receiver.awaited(f"/{status}", 1)[0][0])["status"] == status


def test_a_retry_keeps_its_id_and_does_not_repeat_the_task(site, stage, receiver):
    notify = {"task": "shop.done", "queue": "shop"}
    goal = site.run(step("a"), webhook=receiver.url("/flaky", 500, 404), notify=notify, priority="low")
    (notice,) = told(site, goal)
    assert notice["status"] == "delivered"
    assert [error and error[-4:] for error in errors(notice)] == [None, "500.", "404.", None]
    assert len({(body, headers["webhook-id"]) for body, headers in receiver.got["/flaky"]}) == 1
    # In the plain list, which an app reads whatever its own priority settings are.
    (message,) = map(json.loads, stage.redis.client.lrange("shop", 0, -1))
    assert message["headers"]["task"] == "shop.done"
    assert json.loads(base64.b64decode(message["body"]))[0] == [goal]


@pytest.mark.parametrize(("expected", "missing"), [("echo", []), ("email", ["missing call: email {}"])])
def test_notifications_tell_a_partial_goal_from_a_complete_one(site, stage, receiver, expected, missing):
    told_by = {"webhook": receiver.url(f"/{expected}"), "notify": {"task": "shop.done", "queue": expected}}
    told(site, site.run(step("a"), expect={"calls": [expected]}, max_replans=0, **told_by))
    (message,) = map(json.loads, stage.redis.client.lrange(expected, 0, -1))
    (sent,), posted = json.loads(base64.b64decode(message["body"]))[0], receiver.got[f"/{expected}"][0][0]
    for goal in (sent, json.loads(posted)):
        assert (goal["status"], goal["partial"], goal["missing"]) == ("completed", bool(missing), missing)


def test_retry_after_is_honoured(site, receiver):
    times = []

    def busy():
        times.append(time.monotonic())
        return Raw(429, headers={"Retry-After": "0.6"}) if len(times) == 1 else 204

    told(site, site.submit(step("a"), webhook=receiver.url("/busy", busy, busy)))
    assert times[1] - times[0] >= 0.59


def test_the_tries_run_out_and_the_goal_stays_completed(site):
    goal = site.run(step("a"), webhook=f"http://127.0.0.1:{free_port()}/hook?token=hunter2")
    (notice,) = told(site, goal)
    assert (notice["status"], len(notice["tries"])) == ("failed", 4)
    assert "cannot be reached" in notice["error"] and "hunter2" not in json.dumps(notice)
    assert site.settled(goal) == goal


def test_gone_stops_the_tries(site, receiver):
    (notice,) = told(site, site.submit(step("a"), webhook=receiver.url("/gone", 410)))
    assert (notice["status"], len(receiver.got["/gone"])) == ("failed", 1)


def test_a_redirect_is_not_followed(site, receiver):
    moved = Raw(307, headers={"Location": receiver.url("/elsewhere")})
    (notice,) = told(site, site.submit(step("a"), webhook=receiver.url("/moved", moved)))
    assert "307" in errors(notice)[0] and not receiver.got["/elsewhere"]


def test_a_login_in_the_url_becomes_basic_auth(site, receiver):
    site.submit(step("a"), webhook=f"http://shop:p%40ss@{receiver.host}/login")
    headers = receiver.awaited("/login", 1)[0][1]
    assert headers["Authorization"] == "Basic " + base64.b64encode(b"shop:p@ss").decode()


def test_an_unlisted_host_is_refused_by_the_api_and_by_the_worker(site, stage, receiver):
    url = receiver.url("/unlisted").replace("127.0.0.1", "localhost")
    assert "GOALQ_WEBHOOK_HOSTS" in problem(site.post("/v1/goals", json={"goal": "x", "webhook": url}), 422)
    (notice,) = told(site, {"id": stage.submit(step("a"), webhook=url).id})
    assert notice["status"] == "failed" and "GOALQ_WEBHOOK_HOSTS" in notice["error"]
    assert not receiver.got["/unlisted"]


def test_a_wait_that_is_over_is_not_announced_late(site, stage, receiver):
    ended = threading.Event()
    waiting = site.run(BIG_REFUND, webhook=receiver.url("/late", lambda: ended.wait(60) and 503))
    receiver.awaited("/late", 1)
    assert not notifications.all_tried(stage.client.store, waiting["id"])
    site.decide(waiting, "approve")
    receiver.awaited("/late", 2)
    ended.set()
    assert [notice["status"] for notice in told(site, waiting, 2)] == ["outdated", "delivered"]
    assert [json.loads(body)["status"] for body, _ in receiver.got["/late"]] == ["waiting", "completed"]
    assert notifications.all_tried(stage.client.store, waiting["id"])


def test_a_receiver_that_trickles_its_reply_is_cut_off(receiver):
    def trickle():
        for _ in range(600):
            time.sleep(0.05)
            yield b"."

    with pytest.raises(webhook.Undelivered, match="did not finish"):
        webhook._post(receiver.url("/slow", Raw(body=trickle())), b"{}", {}, 0.2)


@pytest.mark.parametrize("secret", [None, "whsec_", "whsec_a", "密钥"])
def test_nothing_is_sent_unsigned(secret):
    with pytest.raises(webhook.Undelivered, match="GOALQ_WEBHOOK_SECRET"):
        webhook._signed(Settings(webhook_secret=secret), "msg_1", b"{}")


def test_a_typo_in_the_webhooks_table_stops_a_workers_start(stage):
    settings = Settings(redis_url=stage.redis.url, tables={"webhooks": {"timeout": 5}})
    with pytest.raises(SetupError, match=r"webhooks\.timeout"), open_runtime(None, settings, ()):
        pass
