"""A worker keeps its own threads on one core, and leaves every core to its tools."""

import os
import subprocess
import sys
import threading
from contextlib import ExitStack
from uuid import uuid4

import pytest

import goalq
from goalq_workers import cores
from goalq_workers.periodic.core_keeper import CoreKeeper, better_cores
from goalq_workers.testing import local_goalq
from tests.workers.harness import step

ALL = sorted(os.sched_getaffinity(0))
pytestmark = pytest.mark.skipif(len(ALL) < 2, reason="With one core there is nothing to choose.")


@pytest.fixture(autouse=True)
def own_locks(monkeypatch):
    """Other workers on this machine may hold every core."""
    monkeypatch.setattr(cores, "LOCK_NAME", f"goalq-test-{uuid4().hex}")


@goalq.tool(effect="read")
def in_thread():
    """The cores of a tool, and of its subprocess."""
    code = "import os; print(len(os.sched_getaffinity(0)))"
    return [len(os.sched_getaffinity(0)), int(subprocess.check_output([sys.executable, "-S", "-c", code]))]


@goalq.tool(effect="read")
async def in_loop():
    """The cores of an async tool."""
    return len(os.sched_getaffinity(0))


def _worker_cores():
    (thread,) = (thread for thread in threading.enumerate() if thread.name == "goalq-worker")
    return os.sched_getaffinity(thread.native_id)


@pytest.mark.parametrize(("pin", "count"), [(True, 1), (False, len(ALL))])
def test_the_worker_has_one_core_and_its_tools_have_all(redis_url, pin, count):
    with local_goalq(in_thread, in_loop, redis_url=redis_url, pin_core=pin) as client:
        plan = [step("a", "in_thread"), step("b", "in_loop"), step("c", "in_thread", after="ab")]
        results = [each.result for each in client.submit("Count", plan=plan).wait(60).steps]
        assert (len(_worker_cores()), sorted(os.sched_getaffinity(0))) == (count, ALL)
    assert results == [[len(ALL)] * 2, len(ALL), [len(ALL)] * 2]


def test_no_two_workers_share_a_core_and_one_too_many_takes_none():
    with ExitStack() as stack:
        keepers, taken = [CoreKeeper() for _ in range(len(ALL) + 1)], []
        for keeper in keepers:
            stack.enter_context(keeper)
            taken.append(sorted(os.sched_getaffinity(0)))
            cores.use_all_cores()
    assert (sorted(taken[:-1]), taken[-1]) == ([[core] for core in ALL], ALL)


def test_a_worker_leaves_a_core_that_another_program_keeps_busy(monkeypatch):
    busy = dict.fromkeys(ALL, 0.0)
    monkeypatch.setattr(cores, "busy_seconds", busy.copy)
    with CoreKeeper() as keeper:
        (crowded,) = os.sched_getaffinity(0)
        keeper.tick()
        busy[crowded] += 1000
        keeper.tick()
        (quiet,) = os.sched_getaffinity(0)
    assert (quiet != crowded, sorted(os.sched_getaffinity(0))) == (True, ALL)


def test_a_worker_does_not_flee_from_its_own_load():
    assert better_cores(0, {0: 1.0, 1: 0.0}, own_load=0.9) == []
    assert better_cores(0, {0: 1.0, 1: 0.1, 2: 0.0, 3: 0.9}, own_load=0.5) == [2, 1]


def test_the_machine_reports_each_cores_busy_time():
    assert all(cores.busy_seconds()[core] > 0 for core in ALL)
