"""What the transcript says of one tool call. It holds whatever version of the tool is deployed now."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from goalq.errors import NoJsonForm, ToolError
from goalq.goal.effects import EffectOutcome
from goalq.serialization.json_codec import dumps
from goalq.tools.errors import NothingHappened, OutcomeUnknown, ToolTimedOut
from goalq.transcript import Called, Decided, Returned
from goalq_workers.job.journal import CallEntry

Arguments = dict[str, Any]


class CallRecord:
    """A call's history, read into the facts that decide what happens to it next."""

    def __init__(self, history: Sequence[CallEntry], written: Arguments) -> None:
        self.last = history[-1] if history else None
        self.written = written
        """The arguments as the plan, the model or a person wrote them, when the call last started."""
        self.starts: list[Called] = []
        """Each time that it started with those arguments."""
        self.edits: list[Decided] = []
        """People's edits of the arguments since it last started."""
        self.interrupted = False
        """Whether it started, could have had an effect, and has no recorded end."""
        self.unsafe = False
        self.needed_approval = False
        self.failures: list[Returned] = []
        for before, entry in zip([None, *history], history, strict=False):
            self._read(entry, before)

    def effect(self, now: str = "read") -> str:
        """The strongest effect that the call has had, or has under a tool whose effect is `now`."""
        if self.unsafe or now == "unsafe":
            return "unsafe"
        return next((start.effect for start in self.starts if start.effect != "read"), now)

    def _read(self, entry: CallEntry, before: CallEntry | None) -> None:
        if isinstance(entry, Returned):
            self.interrupted = False
            self.failures.append(entry)
        elif isinstance(entry, Decided):
            self.needed_approval = True
            self.edits += [entry] if entry.args is not None else []
        else:
            if self.edits:
                # If a plain approval came after the edit, it was for these arguments in full.
                self.written = (before is self.edits[-1] and self.edits[-1].args) or entry.args
                self.starts, self.edits = [], []
            self.starts.append(entry)
            self.interrupted |= entry.effect != "read"
            self.unsafe |= entry.effect == "unsafe"


def outcome_of(error: ToolError) -> EffectOutcome:
    """What the ledger says of a call that ended with this error."""
    if isinstance(error, NothingHappened):
        return "refused"
    if isinstance(error, ToolTimedOut | OutcomeUnknown):
        return "unknown"
    return "returned" if isinstance(error, NoJsonForm) else "raised"


def idempotency_key(goal_id: str, tool: str, args: Arguments) -> str:
    """The key of a new call. `args` are canonical."""
    return hashlib.sha256(dumps([goal_id, tool, args], sort_keys=True).encode()).hexdigest()[:32]


def recorded_key(goal_id: str, start: Called) -> str:
    """The key that a recorded call was made with."""
    return start.key or idempotency_key(goal_id, start.tool, start.args)


def is_same_call(
    earlier: Arguments, now: Arguments, written: Collection[str], takes: Collection[str]
) -> bool:
    """Whether two calls differ only in defaults that the tool has gained and parameters that it has lost."""
    kept = {name: value for name, value in earlier.items() if name in takes}
    compared = {name: value for name, value in now.items() if name in earlier or name in written}
    return dumps(kept, sort_keys=True) == dumps(compared, sort_keys=True)


def may_be_same_call(earlier: Any, now: Any) -> bool:
    """Whether nothing tells apart the arguments of two calls that were made under different signatures."""
    if isinstance(earlier, list) and isinstance(now, list):
        return len(earlier) == len(now) and all(map(may_be_same_call, earlier, now))
    if not (isinstance(earlier, Mapping) and isinstance(now, Mapping)):
        return bool(earlier == now or str(earlier) == str(now))
    if shared := earlier.keys() & now.keys():
        return all(may_be_same_call(earlier[name], now[name]) for name in shared)
    # Every parameter was renamed.
    return not (earlier and now) or any(
        may_be_same_call(old, new) for old in earlier.values() for new in now.values()
    )
