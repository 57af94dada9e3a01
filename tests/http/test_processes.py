"""`goalq serve`, workers, curl and a user's own Celery app, each as a process."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from itertools import takewhile

import pytest
from standardwebhooks import Webhook

import goalq
from goalq.errors import SetupError
from goalq.settings import Settings
from goalq_api.cli.commands import serve
from tests.http.harness import SECRET, frames
from tests.support.fleet import ROOT, Fleet, WorkerProcess
from tests.support.programs import require
from tests.support.redis_server import RedisServer
from tests.support.waiting import until

EXAMPLE = ROOT / "examples" / "refund"
GOALQ = [sys.executable, "-m", "goalq_api"]
REFUND = {
    "goal": "给客户退款",
    "metadata": {"customer": "c-17"},
    "plan": [
        {"id": "order", "tool": "look_up_order", "args": {"order_id": "A-1001"}},
        {"id": "refund", "tool": "refund", "args": {"order_id": "A-1001", "amount": "${order.paid}"}},
    ],
}


@pytest.fixture(scope="module")
def fleet(tmp_path_factory, receiver):
    folder = tmp_path_factory.mktemp("processes")
    env = {"GOALQ_WEBHOOK_HOSTS": receiver.host, "GOALQ_WEBHOOK_SECRET": SECRET, "GOALQ_LEASE_SECONDS": "2"}
    with RedisServer(folder / "redis") as redis, Fleet(redis.url, folder, env, EXAMPLE / "tools.py") as fleet:
        fleet.variables = {**env, "GOALQ_REDIS_URL": redis.url}
        fleet.start(wait=False)
        yield fleet


@contextmanager
def started(command, fleet, tmp_path, **env):
    variables = {**os.environ, **fleet.variables, **env}
    process = WorkerProcess(command, tmp_path, variables, tmp_path / "process.log")
    try:
        yield process
    finally:
        process.kill()


def printed(process, pattern):
    until(lambda: re.search(pattern, process.log()) or not process.alive, pattern, timeout=90)
    found = re.search(pattern, process.log())
    assert found, process.log()
    return found


def curl(*arguments):
    command = ["curl", "-sSN", "--noproxy", "*", "-m", "90", "-H", "Authorization: Bearer s3cret", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8")


def curled(*arguments):
    return curl(*arguments).communicate()[0]


def submitted(goals, fields):
    """The goal's URL."""
    goal = json.loads(curled(goals, "-H", "Content-Type: application/json", "-d", json.dumps(fields)))
    return f"{goals}/{goal['id']}"


def test_curl_submits_follows_through_a_reconnection_and_the_webhook_verifies(fleet, receiver, tmp_path):
    require("curl")
    with started([*GOALQ, "serve", "--port", "0"], fleet, tmp_path, GOALQ_API_KEYS="shop:s3cret") as api:
        goals = printed(api, r"ready at (\S+)\n")[1] + "/v1/goals"
        url = submitted(goals, {**REFUND, "webhook": receiver.url("/curl")})
        with curl(f"{url}/events") as stream:
            before = list(takewhile(lambda event: event["type"] != "goal.waiting", frames(stream.stdout)))
            stream.kill()

        waiting = Webhook(SECRET).verify(*receiver.awaited("/curl", 1)[0])
        curled("-X", "POST", f"{url}/waiting/{waiting['waiting'][0]['id']}/approve")
        after = list(frames(curled(f"{url}/events", "-H", f"Last-Event-ID: {before[-1]['id']}").split("\n")))

        with goalq.Client(fleet.variables["GOALQ_REDIS_URL"], tenant="shop") as client:
            stored = [event.model_dump(mode="json") for event in client.handle(waiting["id"]).events()]
        assert before + after == stored and after[-1]["type"] == "goal.completed"
        ended = Webhook(SECRET).verify(*receiver.awaited("/curl", 2)[1])
        assert ended == json.loads(curled(url)) and ended["answer"]["refunded"] == 129

        # A stop ends the open streams, instead of waiting for them.
        with curl(
            submitted(goals, {"plan": [{"id": "a", "task": "x"}], "approve_plan": True}) + "/events"
        ) as stream:
            assert next(frames(stream.stdout))["type"] == "goal.queued"
            api.terminate()
            assert (stream.wait(), api.wait()) == (0, 0)
        assert api.log().count("\n") == 1, api.log()


def test_another_celery_app_enqueues_a_refund_and_gets_the_result(fleet, tmp_path):
    shutil.copy(EXAMPLE / "shop.py", tmp_path)
    # Found before the real package, so that any import of goalq fails.
    (tmp_path / "goalq.py").write_text("raise ImportError('the shop has no goalq')")
    worker = [sys.executable, "-m", "celery", "-A", "shop", "worker", "--pool", "solo", "--without-mingle"]

    def ask(customer, order):
        command, env = [sys.executable, "shop.py", customer, order, "壶碎了"], os.environ | fleet.variables
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True).strip()

    with started(worker, fleet, tmp_path) as shop, goalq.Client(fleet.variables["GOALQ_REDIS_URL"]) as client:
        goal_id = ask("c-17", "A-1001")
        entry = printed(shop, rf"Refund 129.0\? Run: goalq approve {goal_id} (\w+)\n")[1]
        assert client.handle(goal_id).effects() == []
        client.handle(goal_id).approve(entry)
        printed(shop, r"Refunded 129.0 to c-17\.")
        ask("c-17", "A-1002")
        printed(shop, "No refund for c-17: .*This customer has no order A-1002")


def test_goalq_run_sends_its_webhook_before_it_exits(fleet, receiver, tmp_path):
    (tmp_path / "plan.json").write_text(json.dumps(REFUND["plan"][:1]), encoding="utf-8")
    command = [
        *GOALQ,
        "run",
        "--plan",
        "plan.json",
        "--tools",
        str(EXAMPLE / "tools.py"),
        "--concurrency",
        "1",
    ]
    command += ["--metadata", "customer=c-17", "--webhook", receiver.url("/run")]
    with started(command, fleet, tmp_path) as run:
        assert run.wait(100) == 0, run.log()
    assert [Webhook(SECRET).verify(*got)["status"] for got in receiver.got["/run"]] == ["completed"]


def test_a_webhook_survives_the_death_of_the_worker_that_was_sending_it(fleet, receiver):
    killed = threading.Event()
    url = receiver.url("/crash", lambda: killed.wait(60) and 500)
    with goalq.Client(fleet.variables["GOALQ_REDIS_URL"]) as client:
        handle = client.submit(**REFUND | {"plan": REFUND["plan"][:1]}, webhook=url)
        receiver.awaited("/crash", 1)
        fleet.workers[-1].kill()
        killed.set()
        fleet.start()
        first, second = receiver.awaited("/crash", 2)[:2]
    assert Webhook(SECRET).verify(*second)["id"] == handle.id
    assert first[1]["webhook-id"] == second[1]["webhook-id"]


def test_without_keys_it_will_not_listen_beyond_loopback(monkeypatch):
    monkeypatch.setattr(serve, "settings_from", lambda _: Settings())
    monkeypatch.setattr(serve, "create_app", lambda _: pytest.fail("It went on to start."))
    with pytest.raises(SetupError, match="GOALQ_API_KEYS"):
        serve.serve.__wrapped__(host="0.0.0.0", given={})
