"""Tools for real workers. They write to a ledger, and wait for files with which a test opens their gates."""

import multiprocessing
import os
import signal
import threading
import time
from pathlib import Path

import goalq
from bench.chaos.tools import keep_ledger, look, send
from goalq.rate_limit.limiter import RateLimiter

__all__ = ["keep_ledger", "look", "send"]

DAWDLE_VARIABLE = "DAWDLES"


def _await(gate):
    while not Path(f"gate-{gate}").exists():
        time.sleep(0.02)
    return "through"


@goalq.tool(effect="read")
def slow_read():
    """Wait for the goal's gate."""
    return _await(goalq.current_call().goal_id)


@goalq.tool(effect="idempotent")
def slow_write():
    """Wait for the goal's gate."""
    return _await(goalq.current_call().goal_id)


@goalq.tool
def slow_payment():
    """Wait for the goal's gate."""
    return _await(goalq.current_call().goal_id)


@goalq.tool(effect="read")
def poison():
    """Kill the worker, once its own gate is open."""
    _await(os.getpid())
    os.kill(os.getpid(), signal.SIGKILL)


@goalq.tool(effect="read", timeout=0.2)
def hang():
    """Never return."""
    threading.Event().wait()


@goalq.tool(effect="read")
def terminate_child():
    """Fork a process, terminate it twice, and return its exit code."""
    child = multiprocessing.get_context("fork").Process(target=time.sleep, args=(30,))
    child.start()
    child.terminate()
    child.join(0.5)
    child.terminate()
    child.join()
    return child.exitcode


def _dawdle():
    """Hold a call up between the store's leave and its start."""
    if os.environ.get(DAWDLE_VARIABLE):
        Path("dawdling").touch()
        _await("dawdlers")


@goalq.around_tool_call
def slow_connection(call):
    _dawdle()
    yield


@goalq.on_worker_start
def slow_rate_limit():
    admit = RateLimiter.admit
    RateLimiter.admit = lambda self, *args: _dawdle() or admit(self, *args)
