"""Sends a job's writes under its lease token, and batches some to save round trips."""

import threading
from typing import Any

from goalq.errors import GoalqError
from goalq.store.records import Window
from goalq.store.scripting.large_values import may_be_refused
from goalq.store.scripting.scripts import Write
from goalq.store.store import Reply, Store

# Nothing but a lost lease refuses these, so they can share a round trip with the writes before them.
_NEVER_REFUSED = ("model_replied", "refund", "tool_finished", "complete")


class LeaseLost(GoalqError):
    """Another worker may own the job now, so this one can write nothing."""

    code = "lease_lost"


class GoalEnded(GoalqError):
    """The goal was cancelled or has failed, so no new call may start."""


class PlanUnfinished(GoalqError):
    """The plan has not passed its checks yet, so no call that has an effect may start."""


class Fence:
    """Sends one job's writes in order, each with the lease token that the store checks."""

    def __init__(self, store: Store, identity: dict[str, Any]) -> None:
        self._store, self._identity = store, identity
        self._windows: list[Window] = []
        self._unsent: list[Write] = []
        # A tool can save a file from its own thread.
        self._sending = threading.Lock()

    def run(self, script: str, args: dict[str, Any], *data: str | bytes) -> Reply:
        """Send a script, after any deferred ones. Raises LeaseLost."""
        with self._sending:
            if self._unsent and (script not in _NEVER_REFUSED or may_be_refused(data)):
                self._send()
            reply = self._send(Write(script, self._identity | args, data))
        if script == "tool_started" and args["effect"] != "read" and not reply.refused:
            self._await_disk(args["index"])
        return reply

    def _await_disk(self, index: int) -> None:
        """Return once the transcript's entry `index`, and so all that came before it, is on disk."""
        if self._store.sync:
            self._store.sync()
            self.run("confirm_start", {"index": index})

    def later(self, script: str, args: dict[str, Any], *data: str | bytes) -> None:
        """Defer a script until the next write or `flush`."""
        if may_be_refused(data):
            self.run(script, args, *data)
            return
        with self._sending:
            self._unsent.append(Write(script, self._identity | args, data))

    def flush(self) -> None:
        """Send the deferred scripts."""
        with self._sending:
            if self._unsent:
                self._send()

    def take_windows(self) -> list[Window]:
        """Return and forget the work that the writes have made ready."""
        with self._sending:
            windows, self._windows = self._windows, []
        return windows

    def _send(self, *last: Write) -> Reply:
        writes, self._unsent = [*self._unsent, *last], []
        reply = self._store.run_together(writes)
        if reply.refused == "lost":
            raise LeaseLost("The lease on this job has ended.")
        if reply.refused == "ended":
            raise GoalEnded("The goal has ended.")
        if reply.refused == "drafting":
            raise PlanUnfinished("The plan is still being written.")
        self._windows += reply.windows
        return reply
