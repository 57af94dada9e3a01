"""Workers, Flower and Celery's own commands, as processes."""

import re
from pathlib import Path

import httpx2

from goalq import Client
from goalq.testing import ScriptedModel
from tests.support.redis_server import RedisServer
from tests.support.waiting import until

PASSWORD = "hunter2-secret"


def test_sigterm_drains_a_worker(goalq, spawn, store, tools, plan_file):
    worker = spawn("worker", "--tools", tools, "--queue", "day,night", "--queue", "dawn")
    plan = plan_file({"id": "a", "tool": "hold"}, {"id": "b", "tool": "whose", "depends_on": ["a"]})
    goal_id = goalq("submit", "--plan", plan, "--queue", "night").out.strip()
    worker.said("ready on day, night, dawn")
    until(Path("holding").exists)
    worker.popen.terminate()
    worker.said("Draining")
    Path("release").touch()
    ran = worker.end()
    assert ran.status == 0 and "has no model" in ran.err and "goalq.step" not in ran.err
    assert [step["status"] for step in goalq("show", goal_id, "--json").json["steps"]] == [
        "completed",
        "pending",
    ]


def test_flower_shows_the_tasks_of_a_celery_worker_that_starts_later(
    spawn, tools, use_model, monkeypatch, tmp_path
):
    plan = {"steps": [{"id": "count", "tool": "stock"}]}
    patch = {"steps": [{"id": "count", "tool": "price", "args": {"item": "tea"}}]}
    with (
        RedisServer(tmp_path / "redis", "--requirepass", PASSWORD) as redis,
        ScriptedModel(planner=plan, replanner=patch) as model,
    ):
        use_model(model)
        monkeypatch.setenv("GOALQ_REDIS_URL", f"redis://:{PASSWORD}@127.0.0.1:{redis.port}/0")
        monkeypatch.setenv("GOALQ_TOOLS", tools)
        flower = spawn("flower", "--port", 0, "--basic-auth", "ann:sesame")
        flower.said("ready")
        url = re.search(r"http://127.0.0.1:\d+", flower.err)[0]
        worker = spawn("-A", "goalq_workers", "worker", "-n", "late@here", "-l", "info", module="celery")
        with Client() as client, httpx2.Client(base_url=url, auth=("ann", "sesame"), trust_env=False) as api:
            assert api.get("/api/tasks", auth=None).status_code == 401
            until(lambda: "conf" in api.get("/api/workers").json().get("late@here", {}), "the worker", 60)
            asking = ["inspect", "ping", "--destination", "late@here", "--timeout", 30]
            ping = spawn("-A", "goalq_workers", *asking, module="celery")
            goal = client.submit("Count the stock").wait(60)

            def tasks():
                listed = [t for t in api.get("/api/tasks").json().values() if goal.id in (t["kwargs"] or "")]
                return {(t["name"], "'step': 'count'" in t["kwargs"], t["state"]) for t in listed}

            expected = {
                ("goalq.plan", False, "SUCCESS"),
                ("goalq.step", True, "FAILURE"),
                ("goalq.replan", False, "SUCCESS"),
                ("goalq.step", True, "SUCCESS"),
            }
            until(lambda: tasks() >= expected, "Flower to list the tasks")
            for page in ("/api/workers", "/worker/late@here", "/broker", "/api/tasks"):
                assert PASSWORD not in api.get(page).raise_for_status().text, page
        assert "pong" in ping.end().out
        for process in (flower, worker):
            process.popen.terminate()
        assert (flower.end().status, worker.end().status) == (0, 0)
        assert "offline\\x1b[2J" in worker.err and "\x1b" not in worker.err
