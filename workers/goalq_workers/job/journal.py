"""A job's current conversation. A resumed job runs from its start, and is given what it had recorded."""

import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from goalq.goal import Usage
from goalq.goal.effects import EffectOutcome
from goalq.model.calls import ModelReply
from goalq.model.errors import ContextOverflow
from goalq.store.jobs.lease import Clearance, Intent, Lease
from goalq.store.scripting.large_values import ValueTooLarge
from goalq.transcript import Called, Decided, Entry, Noted, Replied, Returned

CallEntry = Called | Returned | Decided

OVERFLOW = "overflow"


class Journal:
    """Records a job's model replies and tool calls, and replays them when the job resumes."""

    def __init__(self, lease: Lease, entries: Iterable[Entry]) -> None:
        self._lease = lease
        # The calls of one turn may run at once, and the store takes entries one by one.
        self._lock = threading.Lock()
        self._unread: dict[str, deque[ModelReply | None]] = defaultdict(deque)
        self._calls: dict[str, list[CallEntry]] = defaultdict(list)
        self._notes: dict[str, Any] = {}
        self.cut_offs = 0
        self.has_replies = False
        """Whether the job resumed with a model's reply."""
        self.replayed: Mapping[str, deque[Any]] = {}
        """In a replay, the recorded values that `remember` takes instead of making new ones."""
        for entry in entries:
            self._sort(entry)

    def recorded_reply(self, role: str) -> ModelReply | None:
        """The role's next reply, if it was recorded. An overflow is replayed too, so prompts shrink alike."""
        if not self._unread[role]:
            return None
        reply = self._unread[role].popleft()
        if reply is None:
            raise ContextOverflow("The prompt was too long for the model.")
        return reply

    def replied(self, role: str, reply: ModelReply) -> None:
        """Record a model's reply."""
        with self._lock:
            self._lease.replied(Replied(role=role, reply=reply))
            self.cut_offs += reply.cut_off

    def used(self, usage: Usage, model: str | None) -> None:
        """Record what a tool reported with `report_usage`."""
        with self._lock:
            self._lease.used(Noted(name="usage", value=usage.model_dump(exclude_defaults=True)), usage, model)

    def overflowed(self, role: str) -> None:
        """Record that the role's prompt was too long."""
        with self._lock:
            self._lease.note(Noted(name=OVERFLOW, value=role))

    def remember(self, name: str, make: Callable[[], Any]) -> Any:
        """The JSON value that `make` gave the first time that the job came here."""
        if name not in self._notes:
            recorded = self.replayed.get(name)
            note = Noted(name=name, value=recorded.popleft() if recorded else make())
            with self._lock:
                self._lease.note(note)
                self._sort(note)
        return self._notes[name]

    def remembers(self, name: str) -> bool:
        """Whether a value is recorded under this name."""
        return name in self._notes

    def history(self, call: str) -> list[CallEntry]:
        """Return the entries of one tool call."""
        return self._calls[call]

    def calls(self) -> list[list[CallEntry]]:
        """Return the entries of each tool call."""
        with self._lock:
            return [history for history in list(self._calls.values()) if history]

    def decision(self, call: str) -> Decided | None:
        """The person's decision, if it is the last thing that happened to the call."""
        last = self._calls[call][-1] if self._calls[call] else None
        return last if isinstance(last, Decided) else None

    def called(self, entry: Called, intent: Intent, clearance: Clearance, *, later: bool = False) -> bool:
        """Record that a call starts. Returns False, recording nothing, if its clearance no longer holds."""
        with self._lock:
            if allowed := self._lease.called(entry, intent, clearance, later=later):
                self._sort(entry)
            return allowed

    def returned(
        self,
        entry: Returned,
        intent: Intent | None = None,
        outcome: EffectOutcome | None = None,
        *,
        later: bool = False,
    ) -> Returned:
        """Record how a call ended. Without `intent`, the call was answered with no tool run."""
        with self._lock:
            try:
                self._write_end(entry, intent, outcome, later)
            except ValueTooLarge as error:
                message = f"Tool {entry.tool!r} ran, but its result cannot be kept. {error}"
                entry = Returned(
                    call=entry.call, tool=entry.tool, error=message, error_code="result_too_large"
                )
                self._write_end(entry, intent, outcome, later)
            self._sort(entry)
        return entry

    def _write_end(
        self, entry: Returned, intent: Intent | None, outcome: EffectOutcome | None, later: bool
    ) -> None:
        if intent:
            self._lease.returned(entry, intent, outcome, later=later)
        else:
            self._lease.note(entry)

    def _sort(self, entry: Entry) -> None:
        if isinstance(entry, Replied):
            self._unread[entry.role].append(entry.reply)
            self.has_replies = True
            self.cut_offs += entry.reply.cut_off
        elif isinstance(entry, Noted) and entry.name == OVERFLOW:
            self._unread[entry.value].append(None)
        elif isinstance(entry, Noted):
            self._notes[entry.name] = entry.value
        elif isinstance(entry, CallEntry):
            self._calls[entry.call].append(entry)
