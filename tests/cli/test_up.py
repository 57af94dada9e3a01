"""`goalq up`, on the embedded Redis."""

import re
import signal
from pathlib import Path

import httpx2
import psutil
import pytest

from tests.support.waiting import until

FREE_PORTS = ("--port", 0, "--flower-port", 0)


@pytest.fixture
def family():
    """Gives a process's descendants as they are now. Any that is left at the end is killed."""
    seen = []

    def descendants(process):
        seen.extend(psutil.Process(process.popen.pid).children(recursive=True))
        return seen

    yield descendants
    for process in alive(seen):
        process.kill()


def alive(processes):
    def runs(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if runs(process)]


def test_up_serves_everything_and_drains_at_ctrl_c(goalq, spawn, tools, family):
    up = spawn("up", *FREE_PORTS, "--tools", tools)
    up.said("goalq is up")
    started = family(up)
    assert any(process.name().endswith("-server") for process in started)
    api, flower = (re.search(rf"^  {name} +(\S+)", up.err, re.M)[1] for name in ("Page and API", "Flower"))
    with httpx2.Client(trust_env=False, timeout=60) as http:
        plan = {"steps": [{"id": "a", "tool": "hold"}]}
        goal_id = http.post(f"{api}/v1/goals", json={"plan": plan}).raise_for_status().json()["id"]
        until(Path("holding").exists)
        until(lambda: goal_id in http.get(f"{flower}/api/tasks").text, "Flower to list the step")
        for foreign in ({"Origin": "http://shop.example"}, {"Host": "shop.example"}):
            assert http.get(f"{flower}/api/tasks", headers=foreign).status_code == 403

    up.popen.send_signal(signal.SIGINT)
    up.said("Draining")
    Path("release").touch()
    ran = up.end()
    assert (ran.status, alive(started)) == (0, []) and "Traceback" not in ran.err
    assert goalq("show", goal_id, "--json").json["steps"][0]["result"] == "released"


def test_when_one_service_cannot_start_the_others_stop(spawn, store):
    ran = spawn("up", *FREE_PORTS, "--tools", "absent.py").end()
    assert ran.status == 2 and "absent.py" in ran.err and "`goalq worker` ended" in ran.err
    assert "goalq is up" not in ran.err and "Traceback" not in ran.err


def test_nothing_outlives_an_up_that_was_killed(spawn, store, family):
    up = spawn("up", *FREE_PORTS)
    until(lambda: len(psutil.Process(up.popen.pid).children()) == 3, "three services", 60)
    started = family(up)
    up.popen.kill()
    until(lambda: not alive(started), "the services to end", 60)


def test_worker_processes_are_replaced_when_they_die_and_drain_together(spawn, store, family):
    parent = spawn("worker", "--processes", 2, "--queue", "mail")
    until(lambda: parent.err.count("is ready on mail") == 2, "two workers", 90)
    family(parent)[0].kill()
    until(lambda: parent.err.count("is ready on mail") == 3, "a third worker", 90)
    started = family(parent)
    parent.popen.terminate()
    ran = parent.end()
    assert (ran.status, alive(started), ran.err.count("Stopped.")) == (0, [], 2)
