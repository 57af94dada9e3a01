"""The daemon threads and the event loop on which tools run, so that a hung tool never holds up an exit."""

import asyncio
import os
import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue

from goalq_workers.cores import use_all_cores

_IDLE_SECONDS = 60


class _Background:
    def __init__(self) -> None:
        self._reset()
        if hasattr(os, "register_at_fork"):  # Windows does not fork.
            os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[SimpleQueue[Callable[[], None]]] = []
        self._loop: asyncio.AbstractEventLoop | None = None

    def start(self, job: Callable[[], None]) -> None:
        """Run `job` at once. The newest idle thread is reused, which keeps thread-local connections few."""
        with self._lock:
            if self._idle:
                self._idle.pop().put(job)
                return
        inbox: SimpleQueue[Callable[[], None]] = SimpleQueue()
        inbox.put(job)
        threading.Thread(target=self._serve, args=(inbox,), name="goalq-tool", daemon=True).start()

    def _serve(self, inbox: SimpleQueue[Callable[[], None]]) -> None:
        while True:
            try:
                job = inbox.get(timeout=_IDLE_SECONDS)
            except Empty:
                with self._lock:
                    if inbox in self._idle:
                        self._idle.remove(inbox)
                        return
            else:
                use_all_cores()
                job()
                del job  # It holds the call's result.
                with self._lock:
                    self._idle.append(inbox)

    def loop(self) -> asyncio.AbstractEventLoop:
        """One loop for all async tools, because async clients are bound to the loop that first used them."""
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=_spin, args=(self._loop,), name="goalq-loop", daemon=True).start()
            return self._loop


def _spin(loop: asyncio.AbstractEventLoop) -> None:
    use_all_cores()
    while True:
        try:
            loop.run_forever()
        except (SystemExit, KeyboardInterrupt):
            # asyncio lets these out of a task and stops the loop, which other tools still need.
            continue


background = _Background()
