import logging

import pytest
from celery import Celery, signals

import goalq
from goalq import redis_keys
from goalq.errors import InvalidInput
from goalq.testing import ScriptedModel, call
from goalq_workers.testing import local_goalq
from tests.support.redis_server import RedisServer
from tests.support.waiting import free_port, until
from tests.workers.harness import TOOLS, held, release, step, task, until_held

KEY = "sk-live-4f9a8b7c6d5e"
PASSWORD = "hunter2-hunter2"


@goalq.tool(effect="idempotent")
def attach():
    """Save a file."""
    return goalq.save_artifact("a.txt", "text")


@goalq.tool(effect="read")
def leak():
    """Fail with secrets in the message."""
    raise RuntimeError(f"could not use {KEY} or {PASSWORD}")


def test_ended_goals_expire_and_leave_no_key_behind(redis_server):
    plans = [
        [step("a", "attach"), step("b", "email", args={"to": "x"}), step("c", after="ab")],
        [step("a", "fail"), step("b", after="a")],
        [step("a", approval=True), *(step(f"s{index}", approval=True) for index in range(3))],
    ]
    with local_goalq(*TOOLS, attach, redis_url=redis_server.url, keep_seconds=1) as client:
        handles = [
            client.submit("Go", plan=plan, idempotency_key=str(n), max_parallel=2)
            for n, plan in enumerate(plans)
        ]
        unserved = [client.submit("Go", queue="nobody") for _ in range(70)]
        assert handles[2].wait(60).status == "waiting"
        for handle in [handles[2], *unserved]:
            handle.cancel()
        until(lambda: not client.list().goals, "the goals to expire")
        with pytest.raises(goalq.NotFound, match="expired"):
            handles[0].get()
    lasting = [name for name in redis_server.client.keys("goalq:*") if redis_server.client.ttl(name) == -1]
    assert sorted(lasting) == [redis_keys.FORMAT_KEY, redis_keys.MIGRATIONS_KEY, redis_keys.key("stats")]
    assert not any(handle.id in name for name in redis_server.client.keys("*") for handle in handles)


@pytest.mark.filterwarnings("ignore:Exception raised outside body")
def test_a_full_redis_refuses_new_goals_and_lets_accepted_ones_end(redis_server):
    redis = redis_server.client
    with local_goalq(*TOOLS, redis_url=redis_server.url) as client:
        handle = client.submit("Go", plan=[held("a"), step("b", after="a")], idempotency_key="k")
        until_held(handle, "a")
        redis.set("ballast", "x" * 40_000_000)
        redis.config_set("maxmemory", int(redis.info("memory")["used_memory"] * 1.05))
        with pytest.raises(goalq.StoreFull, match="maxmemory"):
            client.submit("One more")
        redis.config_set("maxmemory", 10_000_000)
        with pytest.raises(goalq.StoreFull, match="maxmemory"):
            goalq.Client(redis_server.url).submit("One more")
        release(handle, "a")
        until(lambda: handle.get().step("a").status == "completed", "the result to be recorded")
        redis.delete("ballast")
        assert handle.wait(60).status == "completed"
        assert len(client.list().goals) == 1


def test_a_newer_format_is_refused_clearly(redis_server):
    redis_server.client.set(redis_keys.FORMAT_KEY, redis_keys.FORMAT_VERSION + 1)
    with pytest.raises(goalq.SetupError, match=r"format 2.*Upgrade goalq"):
        goalq.Client(redis_server.url).submit("Go")
    with pytest.raises(goalq.SetupError, match="Upgrade goalq"), local_goalq(redis_url=redis_server.url):
        pass


def test_an_unreachable_redis_is_named_without_its_password():
    port = free_port()
    with pytest.raises(goalq.StoreUnavailable, match=str(port)) as caught:
        goalq.Client(f"redis://:{PASSWORD}@127.0.0.1:{port}").submit("Go")
    assert PASSWORD not in str(caught.value)


def test_a_worker_warns_of_eviction_and_of_no_persistence(tmp_path, caplog):
    options = ["--appendonly", "no", "--maxmemory", "100mb", "--maxmemory-policy", "allkeys-lru"]
    with RedisServer(tmp_path, *options) as server, local_goalq(redis_url=server.url):
        assert "allkeys-lru" in caplog.text
        assert "appendonly" in caplog.text


def test_with_no_model_a_goal_fails_with_the_cause(redis_url):
    with local_goalq(*TOOLS, redis_url=redis_url) as client:
        goal = client.submit("Plan this").wait(60)
        assert (goal.status, goal.error_code) == ("failed", "no_model")
        assert "GOALQ_MODEL" in goal.error
        goal = client.submit("Go", plan=[step("a", args={"value": 1}), step("x", "fail", "a")]).wait(60)
        assert (goal.status, goal.error_code, goal.step("a").result) == ("failed", "step_failed", 1)
        assert "the source is down" in goal.error


def test_keys_and_passwords_reach_neither_the_store_nor_the_log_nor_a_prompt(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    script = {"step": lambda r: call("give_up", reason=r.observations[0]) if r.turn else call("leak")}
    with (
        RedisServer(tmp_path, "--requirepass", PASSWORD, "--appendfsync", "always") as server,
        ScriptedModel(replanner={"give_up": "no"}, **script) as model,
    ):
        url = server.url.replace("//", f"//:{PASSWORD}@")
        with local_goalq(leak, model=model, redis_url=url, api_key=KEY) as client:
            goal = client.submit("Go", plan=[step("a", "leak"), task("b")]).wait(60)
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*.aof")).decode(errors="replace")
    for text in (goal.error, written, caplog.text, " ".join(request.text for request in model.requests)):
        assert "could not use [redacted]" in text
        assert KEY not in text
        assert PASSWORD not in text


def test_a_queue_named_like_another_key_fails_its_own_goal_alone(redis_server):
    redis_server.client.mset(dict.fromkeys(redis_keys.broker_lists("carts"), 1))
    with local_goalq(*TOOLS, redis_url=redis_server.url) as client:
        goal = client.submit("Go", plan=[step("a")], queue="carts").wait(60)
        assert (goal.error_code, "carts" in goal.error) == ("bad_queue", True)
        assert client.submit("Go", plan=[step("a")]).wait(60).status == "completed"
        with pytest.raises(InvalidInput, match="cannot start with 'goalq:'"):
            client.submit("Go", queue="goalq:format")


@goalq.tool(effect="read")
def report():
    """Return a key."""
    return {"error": [f"401 for Bearer {KEY}"], "link": "https://al:pw@example.com", "n": 2**70}


def test_a_key_in_a_result_is_hidden_and_the_rest_is_unchanged(redis_url):
    with local_goalq(report, redis_url=redis_url, api_key=KEY) as client:
        answer = client.submit("Go", plan=[step("a", "report")]).wait(60).answer
    assert answer == {"error": ["401 for Bearer [redacted]"], "link": "https://al:pw@example.com", "n": 2**70}


def test_a_webhooks_password_shows_neither_in_celery_nor_in_a_schedule(redis_url):
    fields = {"plan": [step("a")], "webhook": f"https://al:{PASSWORD}@hooks.invalid/", "queue": "nobody"}
    shown = []

    def note(request, **_):
        shown.append(request.kwargsrepr)

    signals.task_received.connect(note)
    with local_goalq(redis_url=redis_url) as client, Celery(broker=redis_url, set_as_current=False) as other:
        other.send_task("goalq.submit", kwargs={"goal": "Go", **fields}, queue="goalq")
        until(lambda: client.list().goals)
        shown.append(client.schedule("Go", cron="0 0 1 1 *", **fields).goal["webhook"])
    assert shown == ["{...}", "https://al:[redacted]@hooks.invalid/"]
