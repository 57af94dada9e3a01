"""Graceful shutdown of a worker: one signal drains it, and a second abandons its calls."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import TYPE_CHECKING, Annotated, Self

import typer

from goalq import embedded
from goalq_api.cli import terminal

if TYPE_CHECKING:
    from goalq_workers.worker import Worker

Concurrency = Annotated[int, typer.Option(min=1, max=10_000, metavar="N", help="How many steps run at once.")]

_SLOW_DRAIN_SECONDS = 2


@contextmanager
def on_signals(handler: Callable[..., object]) -> Iterator[None]:
    """Handle SIGINT and SIGTERM with `handler` until the block ends."""
    with ExitStack() as undo:
        for number in (signal.SIGINT, signal.SIGTERM):
            undo.callback(signal.signal, number, signal.signal(number, handler))
        yield


def interruptible() -> AbstractContextManager[None]:
    """SIGTERM unwinds the block as Ctrl-C does, so that what it started is stopped."""
    return on_signals(signal.default_int_handler)


class GracefulWorker:
    """Starts the worker on entry and drains it on exit. Signals raise nothing: watch `stopping`."""

    def __init__(self, worker: "Worker", abandoned_status: int, farewell: str = "") -> None:
        self.worker = worker
        self.stopping = False
        self._abandoned_status, self._farewell = abandoned_status, farewell
        self._working = False
        self._signals = ExitStack()

    def __enter__(self) -> Self:
        self.worker.open()
        with ExitStack() as signals:
            signals.enter_context(on_signals(self._on_signal))
            self.worker.start()
            self._working = True
            self._signals = signals.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._signals:
            self.finish()

    def finish(self) -> None:
        """Drain the worker, and wait for it to stop."""
        self._drain()
        if self.stopping or not self.worker.wait(_SLOW_DRAIN_SECONDS):
            self.stopping = True
            if not self.worker.wait(0):
                terminal.say("Draining: calls under way will finish. Ctrl-C or SIGTERM now abandons them.")
        self.worker.wait()

    def _drain(self) -> None:
        # Only once, since a signal may arrive while the main thread is in here.
        if self._working:
            self._working = False
            self.worker.drain()

    def _on_signal(self, *_: object) -> None:
        if self.stopping:
            self._abandon()
        self.stopping = True
        self._drain()

    def _abandon(self) -> None:
        """Threads that are inside a call cannot be stopped, so the process must end without them."""
        try:
            self.worker.abandon()
            if terminal.is_live():
                os.write(2, b"\x1b[?25h")  # The live view hides the cursor.
            terminal.say(f"Abandoned the calls under way. {self._farewell}".strip())
            embedded.detach()
            sys.stdout.flush()
        finally:
            os._exit(self._abandoned_status)
