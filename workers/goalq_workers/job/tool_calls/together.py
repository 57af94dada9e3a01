"""Making several `read` calls at once."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextvars import copy_context
from threading import Thread
from typing import TypeVar

from goalq_workers.job.interrupts import Suspend

T = TypeVar("T")

READS_AT_ONCE = 16


def together(calls: Sequence[Callable[[], T]]) -> list[T]:
    """Make the calls, `READS_AT_ONCE` at a time, and return their results in order.

    Every call that started ends before any exit is raised, so that none is left running without its lease.
    """
    if len(calls) == 1:
        return [calls[0]()]
    results: list[T] = []
    for start in range(0, len(calls), READS_AT_ONCE):
        futures = [_start(call) for call in calls[start : start + READS_AT_ONCE]]
        exits = [future.exception() for future in futures]
        # Only one wait is raised, so it keeps the slots of all.
        waits = [each.wait for each in exits if isinstance(each, Suspend)]
        slots = {ticket: key for wait in waits for ticket, key in (wait.slots or {}).items()}
        for wait in waits:
            wait.slots = slots or None
        results += [future.result() for future in futures]
    return results


def _start(call: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()

    def fill() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=copy_context().run, args=(fill,), daemon=True).start()
    return future
