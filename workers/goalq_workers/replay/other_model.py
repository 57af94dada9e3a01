"""A replay in which a real model chooses the calls, and the recording gives their results."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from goalq.model.calls import ModelCall, ModelReply, ModelRequest
from goalq.serialization.json_codec import dumps
from goalq.store.records import PendingDecision
from goalq.tools.errors import NothingHappened
from goalq.tools.policy import ProposedCall
from goalq.transcript import Called, Decided, Entry, Noted, Returned
from goalq_workers.replay.models import Difference
from goalq_workers.replay.playback import Playback
from goalq_workers.replay.recording import Recording, Track

# The notes that are the goal's input, and not a job's own working state.
_INPUTS = ("experience", "match")


class OtherModel(Playback):
    """Finds a call by its tool and arguments, in any step, since another model makes another plan."""

    def __init__(self, recording: Recording, model: str) -> None:
        super().__init__(recording, compares_prompts=False)
        self._model = model
        self._results: dict[str, deque[list[Entry]]] = defaultdict(deque)
        self._unused: dict[str, Difference] = {}
        self._decisions: dict[str, Decided] = {}
        for track in recording.tracks.values():
            self._read(track)

    def model_call(self, request: ModelRequest, complete: ModelCall) -> ModelReply:
        """Ask the other model, whatever the role."""
        return complete(replace(request, model=self._model))

    def needs_approval(self, tool: str, args: Mapping[str, Any]) -> bool:
        """Whether a person decided about this same call."""
        return _identity(tool, args) in self._decisions

    def verdict(self, call: ProposedCall) -> None:
        """Allow the call, since the recorded verdicts were on other calls."""

    def decision(self, pending: PendingDecision) -> Decided | None:
        """A new call or plan needs nobody's approval, since nothing is really done."""
        decided = self._decisions.get(_identity(pending.tool, pending.args or {}))
        if pending.kind == "question" and decided is None:
            self._differ("decision", "asks a question that was not recorded.", None, pending.reason)
        elif pending.kind == "approval" or pending.is_plan_approval or decided:
            decided = decided or Decided(call=pending.call, kind=pending.kind, verdict="approve", by="goalq")
            return decided.model_copy(update={"call": pending.call, "shown": pending.args})
        return None

    def left_over(self) -> Iterator[Difference]:
        """Yield the recorded calls that the model did not make."""
        yield from self._unused.values()

    def unplayed(self, track: Track) -> Iterator[Difference]:
        """Yield nothing, since a call may turn up in another step."""
        return iter(())

    def _notes(self) -> Mapping[str, deque[Any]]:
        return {name: self._track.attempt.notes[name] for name in _INPUTS}

    def _deliver_messages(self, *, starting: bool = False) -> None:
        """Its turns are not the recorded ones, so the goal has all its messages from the start."""

    def _result(self, call: Called) -> Any:
        identity = _identity(call.tool, call.args)
        if not (results := self._results.get(identity)):
            self._differ("tool_call", f"calls {call.tool} in a way that was not recorded.", None, call.args)
            raise NothingHappened("This is a replay, which has no result for this call. It was not made.")
        self._unused.pop(identity, None)
        return self._outcome(call, results.popleft() if len(results) > 1 else results[0])

    def _read(self, track: Track) -> None:
        open_calls: dict[str, list[Entry]] = defaultdict(list)
        for entry in track.entries:
            if isinstance(entry, Noted):
                for entries in open_calls.values():
                    entries.append(entry)
            elif isinstance(entry, Called | Decided):
                open_calls[entry.call].append(entry)
            elif isinstance(entry, Returned) and not entry.retry:
                self._add(track, open_calls.pop(entry.call, []), entry)

    def _add(self, track: Track, history: list[Entry], end: Returned) -> None:
        for decided in (e for e in history if isinstance(e, Decided) and e.kind != "unknown_outcome"):
            self._decisions[_identity(end.tool, decided.shown or {})] = decided
        if starts := [entry for entry in history if isinstance(entry, Called)]:
            identity, message = _identity(end.tool, starts[-1].args), f"no longer calls {end.tool}."
            self._results[identity].append([*history, end])
            self._unused[identity] = Difference(
                kind="tool_call", step=track.name, message=message, recorded=starts[-1].args
            )


def _identity(tool: str | None, args: Mapping[str, Any]) -> str:
    return dumps([tool, args], sort_keys=True)
