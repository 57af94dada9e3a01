"""Answers a job's model calls, tool calls and waits from the recording, and notes where they differ from it.

It takes the place of tracing, whose three hooks surround exactly a job, a model call and a tool call.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from goalq.errors import JobFailed, NoJsonForm, ToolError
from goalq.goal.doubts import DOUBT, UNSCRIPTED
from goalq.model.calls import ModelCall, ModelReply, ModelRequest
from goalq.model.errors import ContextOverflow, ModelError
from goalq.model.prompt import Prompt
from goalq.store.records import REPLAN, PendingDecision, step_of
from goalq.tools.errors import NothingHappened, OutcomeUnknown
from goalq.tools.policy import ProposedCall, Verdict, ask, deny
from goalq.transcript import Called, Decided, Entry, Noted, Returned
from goalq_workers.handlers.answer import UNREAD
from goalq_workers.job import revisions
from goalq_workers.job.interrupts import Delay
from goalq_workers.job.job import Job
from goalq_workers.job.prompt_recorder import as_prompt
from goalq_workers.job.tool_calls.gate.passage import DENIAL, DENIED
from goalq_workers.replay.models import Difference, Kind, ReplayedCall
from goalq_workers.replay.prompt_diff import first_change
from goalq_workers.replay.recording import Recording, Track
from goalq_workers.tracing import Tracing

R = TypeVar("R")

_WITHOUT_EFFECT = ("tool_refused", "bad_arguments")


class Playback(Tracing):
    """Follows the recording call by call. Jobs run one at a time."""

    def __init__(self, recording: Recording, *, compares_prompts: bool) -> None:
        self.differences: list[Difference] = []
        self.calls: list[ReplayedCall] = []
        self.stopped: set[str] = set()
        """The jobs that have run past the end of their tracks."""
        self._recording, self._compares_prompts = recording, compares_prompts
        self.while_replanning: Callable[[], None] = lambda: None
        """Runs the jobs that ran while the replanner's model was answering."""
        self._job: Job
        self._errors: dict[tuple[str, str], Returned] = {}

    def job(self, job: Any, run: Callable[[Any], R]) -> R:
        """Run the job, with its recorded notes."""
        self._job = job
        job.journal.replayed = self._notes()
        self._deliver_messages(starting=True)
        ending = run(job)
        self._job = job
        self._note_denials()
        return ending

    def model_call(self, request: ModelRequest, complete: ModelCall) -> ModelReply:
        """Return the recorded reply, and compare the prompt."""
        attempt = self._track.attempt
        if request.role == DOUBT and not attempt.replies[DOUBT]:
            return ModelReply(content=UNSCRIPTED, message={})
        if not attempt.replies[request.role]:
            self._compare(request, attempt.failure_at)
            raise self._past_the_end("model_call", f"asks the {request.role} model once more than it did.")
        position, entry = attempt.replies[request.role].popleft()
        self._compare(request, position)
        self._deliver_messages()
        if entry is None:
            raise ContextOverflow("The prompt was too long for the model.")
        if request.on_content:
            request.on_content(entry.reply.content)
        if (job := self._job).record.name == REPLAN:
            self.while_replanning()
            self._job = job
        return entry.reply

    def tool_call(self, call: Called, invoke: Callable[[], Any]) -> Any:
        """Return the recorded result, or raise the recorded error. `invoke` is never called."""
        logged = ReplayedCall(step=self._name, tool=call.tool, args=call.args)
        self.calls.append(logged)
        try:
            logged.result = self._result(call)
        except ToolError as error:
            logged.error = str(error)
            raise
        return logged.result

    def needs_approval(self, tool: str, args: Mapping[str, Any]) -> bool:
        """Whether the recorded call waited for approval. This stands in for a tool's own rule."""
        for entries in filter(None, self._track.attempt.calls.values()):
            if isinstance(first := entries[0], Decided) and first.kind == "approval":
                # An approval that expired does not say what it was for.
                of_tool = any(isinstance(entry, Returned) and entry.tool == tool for entry in entries)
                if first.shown == args or (first.shown is None and of_tool):
                    return True
        return False

    def verdict(self, call: ProposedCall) -> Verdict | None:
        """Return what the gate made of the job's next recorded call. This stands in for the policies."""
        for entries in filter(None, self._track.attempt.calls.values()):
            match first := entries[0]:
                case Returned(error_code="denied", error=str(error)) if first.tool == call.tool:
                    entries.popleft()
                    return deny(error.removeprefix(DENIAL))
                case Decided(kind="approval"):
                    return ask("It waited for approval in the recording.")
                case Called() | Decided(kind="unknown_outcome"):
                    break
        return None

    def next_arguments(self, tool: str) -> list[dict[str, Any]]:
        """Return the arguments of the calls of `tool` that the running job has yet to make."""
        entries = (entry for entries in list(self._track.attempt.calls.values()) for entry in list(entries))
        return [entry.args for entry in entries if isinstance(entry, Called) and entry.tool == tool]

    def decision(self, pending: PendingDecision) -> Decided | None:
        """Return what a person decided about this, or None if nobody did."""
        track = self._recording.track(pending.job)
        entries = track.attempt.calls[pending.call]
        if entries and isinstance(decided := entries[0], Decided):
            entries.popleft()
            # An edit that did not fit the tool was asked about again.
            while pending.tool and decided.args and entries and isinstance(later := entries[0], Decided):
                if later.shown != decided.shown:
                    break
                entries.popleft()
                decided = later.model_copy(update={"shown": decided.shown})
            if (
                None not in (decided.shown, pending.args)
                and decided.shown != pending.args
                and pending.kind == "approval"
            ):
                self._differ(
                    "tool_call", f"calls {pending.tool} with other arguments.", decided.shown, pending.args
                )
            return decided.model_copy(update={"shown": pending.args})
        if track.ended or entries:
            self._differ("decision", f"waits for a person, and did not: {pending.reason}", None, pending.args)
        return None

    def left_over(self) -> Iterator[Difference]:
        """Yield what the recording's ended jobs did, and the replay has not."""
        for track in (track for track in self._recording.tracks.values() if track.ended):
            yield from self.unplayed(track)

    def unplayed(self, track: Track) -> Iterator[Difference]:
        """Yield the calls that are left in the job's current attempt."""
        for entry in (entry for entries in track.attempt.calls.values() for entry in entries):
            if isinstance(entry, Called):
                message = f"no longer calls {entry.tool}."
                yield Difference(kind="tool_call", step=track.name, message=message, recorded=entry.args)
        for role in (role for role, replies in track.attempt.replies.items() if replies):
            yield Difference(kind="model_call", step=track.name, message=f"asks the {role} model less often.")

    @property
    def _track(self) -> Track:
        return self._recording.track(self._job.record.name)

    @property
    def _name(self) -> str:
        return step_of(self._job.record.name) or self._job.record.name

    def _notes(self) -> Mapping[str, deque[Any]]:
        return self._track.attempt.notes

    def _note_denials(self) -> None:
        """Report each call that a policy has denied, and that the recording made."""
        for *_, end in self._job.journal.calls():
            if isinstance(end, Returned) and end.error_code == DENIED:
                entries = self._track.attempt.calls[end.call]
                if start := next((entry for entry in entries if isinstance(entry, Called)), None):
                    self._differ("tool_call", f"is denied its call of {end.tool}. {end.error}", start.args)
                    entries.clear()

    def _deliver_messages(self, *, starting: bool = False) -> None:
        """Give the job the messages that it had read before its next recorded model call."""
        attempt = self._track.attempt
        before = min((replies[0][0] for replies in attempt.replies.values() if replies), default=math.inf)
        # A job that runs in rounds notes each message again in every round.
        latest = {note.name: (at, note) for at, note in attempt.messages.items() if at < before}
        for at, note in latest.values():
            if note.name != UNREAD:
                self._job.journal.remember(note.name, note.value.copy)
            elif starting:
                self._job.journal.remember(UNREAD, attempt.messages.pop(at).value.copy)

    def _result(self, call: Called) -> Any:
        entries, name = self._track.attempt.calls[call.call], (self._job.record.name, call.call)
        while entries and isinstance(entries[0], Decided):
            if (skipped := entries.popleft()) and getattr(skipped, "kind", None) == "approval":
                self._differ("decision", f"calls {call.tool} without the approval that it needed.", call.args)
        if not entries and name in self._errors:  # Today's tool has more retries.
            return self._outcome(call, [self._errors[name]])
        if not entries:
            raise self._past_the_end("tool_call", f"calls {call.tool}, and did not.", call.args)
        start = entries[0]
        if isinstance(start, Called) and not self._is_same(start, call):
            both = ({"tool": each.tool, "args": each.args} for each in (start, call))
            self._differ("tool_call", "makes another call than it did.", *both)
            entries.clear()
            raise self._stop()
        taken = _until_outcome(entries)
        if isinstance(end := taken[-1], Returned):
            self._errors |= {name: end} if end.error else {}
            self._raise_if_timed_out(end)
            return self._outcome(call, taken)
        if entries:
            raise OutcomeUnknown("the recording has no result of it")
        raise self._past_the_end("tool_call", f"calls {call.tool}, whose result was not recorded.")

    def _is_same(self, recorded: Called, now: Called) -> bool:
        args = recorded.args
        if not self._recording.record.exact_arguments:  # goalq 0.1 recorded every default too.
            args = {name: value for name, value in args.items() if name in now.args}
        return (recorded.tool, args) == (now.tool, now.args)

    def _raise_if_timed_out(self, end: Returned) -> None:
        """A call that ran until its step's own timeout ended the step."""
        attempt = self._track.attempt
        is_last = not any([*attempt.calls.values(), *attempt.replies.values()])
        if end.error and is_last and attempt.failure and attempt.failure.error_code == "step_timeout":
            raise JobFailed(attempt.failure.error_code, attempt.failure.error)

    def _may_have_had_effect(self, call: Called) -> bool:
        """No error says. But the ledger does, and such a call needs approval to be repeated."""
        recording = self._recording
        entries = (entry for track in recording.tracks.values() for entry in track.entries)
        return any(
            (effect.tool, effect.args) == (call.tool, call.args) and effect.outcome in ("raised", "unknown")
            for effect in recording.effects
        ) or any(isinstance(entry, Decided) and entry.shown == call.args for entry in entries)

    def _outcome(self, call: Called, entries: list[Entry]) -> Any:
        """Do to the job what the recorded call did, and return its result or raise its error."""
        for note in (e for e in entries if isinstance(e, Noted) and e.name == revisions.NOTE):
            self._job.journal.remember(note.name, note.value.copy)
        end = entries[-1]
        assert isinstance(end, Returned)
        if end.error is None:
            return end.result
        harmless = end.error_code in _WITHOUT_EFFECT or not self._may_have_had_effect(call)
        kind = NothingHappened if harmless else ToolError
        error = (NoJsonForm if end.error_code == NoJsonForm.code else kind)(end.error)
        error.code = end.error_code or error.code
        raise error

    def _compare(self, request: ModelRequest, position: int | None) -> None:
        sent = self._track.prompts.get(-1 if position is None else position)
        if sent is None or not self._compares_prompts:
            return
        now = as_prompt(request, sent.prompt.model, sent.prompt.entry)
        hidden = Prompt.model_validate(self._job.runtime.redact.in_prompt(vars(now)))
        if change := first_change(sent.prompt, hidden):
            part, *texts = change
            number = list(self._track.prompts).index(sent.prompt.entry) + 1
            self._differ("prompt", f"has another prompt in its call {number}, in the {part}.", *texts)

    def _past_the_end(self, kind: Kind, message: str, replayed: Any = None) -> Exception:
        """The track has no answer. The job may have been ended by something outside its own code."""
        failure = self._track.attempt.failure
        if failure and failure.error_code in _outside_causes():
            return JobFailed(failure.error_code, failure.error)
        if (
            self._track.ended
            or failure
            or (self._recording.goal.status == "completed" and not self._track.name)
        ):
            self._differ(kind, message, None, replayed)
        return self._stop()

    def _stop(self) -> Delay:
        self.stopped.add(self._job.record.name)
        return Delay(10**6, "The recording goes no further.")

    def _differ(self, kind: Kind, message: str, recorded: Any = None, replayed: Any = None) -> None:
        found = Difference(kind=kind, step=self._name, message=message, recorded=recorded, replayed=replayed)
        self.differences.append(found)


def _until_outcome(entries: deque[Entry]) -> list[Entry]:
    """Take a call's entries, through crashes and retries, up to its result or a person's decision."""
    taken = [entries.popleft()]
    while entries and not isinstance(entries[0], Decided):
        if isinstance(last := taken[-1], Returned) and not last.retry:
            break
        taken.append(entries.popleft())
    return taken


def _outside_causes() -> set[str]:
    codes = {kind.code for kind in ModelError.__subclasses__()}
    return codes | {ModelError.code, "step_timeout", "worker_lost"}
