"""What a worker may write while it owns a job. Every write is fenced by the lease's token."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, Literal
from uuid import uuid4

from goalq.errors import ArchiveUnavailable, GoalqError
from goalq.goal import Artifact, Usage
from goalq.goal.effects import EffectOutcome
from goalq.model.calls import Quote
from goalq.plan import StoredStep
from goalq.serialization.json_codec import dumps
from goalq.serialization.timestamps import iso_time
from goalq.store.archive.values import ValueWriter, resolved
from goalq.store.goals.ledger import LedgerEntry
from goalq.store.jobs.fencing import Fence
from goalq.store.jobs.plan_changes import PlanChange
from goalq.store.jobs.staging import send_change
from goalq.store.records import GoalRecord, JobRecord, JobWait, PendingDecision, Window, moment, step_of
from goalq.store.store import Reply, Store
from goalq.transcript import ENTRY, Called, Decided, Entry, Failed, Noted, Replied, Returned

Repeats = Literal["any", "own", "none"]

# Events are for watching. Larger arguments are in the transcript alone.
EVENT_ARGS_BYTES = 2000
JUST_NOW_SECONDS = 0.05
# A call leaves only with this share of its lease known to be left.
SHARE_FOR_A_CALL = 0.5
ARCHIVE_PAUSE_SECONDS = 2
_NOT_THE_TOOLS_FAULT = ("rejected", "denied", "withdrawn")


class Refused(GoalqError):
    """The offer was a duplicate, or is out of date."""


@dataclass(frozen=True)
class Offer:
    """A message that invites a worker to claim a job."""

    goal: str
    job: str
    canvas: str | None = None
    task_id: str | None = None


@dataclass(frozen=True)
class Claimed:
    """What a claim reads. `spec` and `context` are empty if the claimant said that it has them."""

    goal: GoalRecord
    job: JobRecord
    step: StoredStep | None
    earlier_error: str | None
    spec: bytes
    context: bytes
    entries: list[Entry]


@dataclass(frozen=True)
class Intent:
    """A tool call, with the idempotency key that the goal's ledger knows it by."""

    key: str
    tool: str
    args: dict[str, Any]
    signature: str
    effect: str
    undoable: bool = False
    rejected_by: str | None = None


@dataclass(frozen=True)
class Clearance:
    """What must still hold when a call's start is recorded, for the gate's verdict to stand."""

    repeats: Repeats = "none"
    """Whose earlier call with the same key forbids it."""
    messages: int | None = None
    """The goal has no more messages than this."""
    ledgers: dict[str, int] = field(default_factory=dict)
    """By goal: its ledger has this count."""
    newest: dict[str, str] = field(default_factory=dict)
    """By a conversation's tag: this is its newest follow-up, or "" for none."""


class Lease:
    """A worker's exclusive right to one job, with the writes that it allows."""

    def __init__(self, store: Store, offer: Offer) -> None:
        self.store = store
        self.offer = offer
        # Random, because a counter could rewind with the append-only file.
        self.token = uuid4().hex
        self._fence = Fence(store, self.identity)
        self._length = 0
        self._values = ValueWriter(store, "", self._extend)
        self._claimed_at = self._seconds = 0.0
        self.held_until = 0.0
        """By this process's monotonic clock, the earliest that the lease can run out."""

    @property
    def identity(self) -> dict[str, Any]:
        """The goal, job and token that every write carries."""
        return {"goal": self.offer.goal, "job": self.offer.job, "token": self.token}

    @property
    def length(self) -> int:
        """How many entries the job's transcript has."""
        return self._length

    def claim(self, seconds: float, worker: str, known: str | None = None) -> Claimed:
        """Take the lease and read the job, or raise Refused.

        `known` is the rank of the goal whose spec the caller already has.
        """
        args = {"canvas": self.offer.canvas, "task_id": self.offer.task_id, "worker": worker, "known": known}
        self._claimed_at, self._seconds = time.monotonic(), seconds
        reply = self._fence.run("claim", {**args, "lease": seconds * 1000})
        if reply.refused:
            raise Refused(reply.refused)
        self.held_until = self._claimed_at + seconds
        step, error, spec, context, *entries = reply.data
        job = JobRecord.model_validate(reply.fields["job"])
        self._length = job.length
        self._values = ValueWriter(self.store, reply.fields["goal"]["rank"], self._extend)
        try:
            entries = resolved(self.store, self.offer.goal, entries)
        except ArchiveUnavailable as problem:
            self.pause(ARCHIVE_PAUSE_SECONDS, str(problem))
            raise Refused("the archive is down") from None
        return Claimed(
            GoalRecord.model_validate(reply.fields["goal"]),
            job,
            StoredStep.model_validate(json.loads(step)) if step else None,
            error.decode() or None,
            spec,
            context,
            [ENTRY.validate_python(json.loads(entry)) for entry in entries],
        )

    def just_claimed(self) -> bool:
        """Whether the job was claimed only a moment ago."""
        return time.monotonic() - self._claimed_at < JUST_NOW_SECONDS

    def confirm(self) -> None:
        """Check the lease just before a call is sent. It asks the store only if the heartbeat is late."""
        now = time.monotonic()
        if self.held_until - now < self._seconds * SHARE_FOR_A_CALL:
            self._extend()
            self.held_until = now + self._seconds

    def take_windows(self) -> list[Window]:
        """Return the work that this lease's writes have newly made ready. The caller must publish it."""
        return self._fence.take_windows()

    def note(self, entry: Noted | Returned) -> None:
        """Add an entry to the transcript."""
        self._append("note", entry, {})

    def record_doubts(self, doubts: list[dict[str, Any]], conversation: int) -> None:
        """Keep doubts with the goal. The same ones are kept once for each `conversation` of the job."""
        name = sha256(dumps([self.offer.job, conversation, doubts]).encode()).hexdigest()[:16]
        self._fence.run("record_doubts", {"name": name}, dumps(doubts))

    def waited(self, seconds: float, reason: str) -> None:
        """Record that the job has just slept for a rate limit, so that this does not count as running."""
        self._fence.run("limit_waited", {"ms": _ms(seconds), "reason": reason})

    def read_untrusted(self, source: str) -> None:
        """Record that the job may read untrusted text from now on. It goes with the next write."""
        self._fence.later("read_untrusted", {"source": source})

    def heed_messages(self) -> None:
        """Start the replanner to read the goal's messages, and hold steps back until it has."""
        self._fence.run("heed_messages", {})

    def mark_alone(self) -> None:
        """Record that the job now runs alone on its worker, so that a crash is blamed on it."""
        self._fence.run("mark_isolated", {})

    def total_by(self, state: dict[str, Any]) -> None:
        """Total the goal under more of its metadata. `state` is from `usage.goal_state`."""
        self._fence.run("total_by", state)

    def reserve(
        self, quote: Quote, *, wanted: int, comfortable: int, least: int, messages: int = 0, model: str = ""
    ) -> Reply:
        """Reserve a model call against the goal's budgets.

        The reply is refused as `busy` or `exhausted`, or has `granted`, the budget's cap on the completion if
        there is one.
        """
        prices = {"prompt_price": quote.prompt_price or 0, "completion_price": quote.completion_price or 0}
        sizes = {"wanted": wanted, "comfortable": comfortable, "least": least, "messages": messages}
        call = {"model": model, "prompt_tokens": quote.prompt_tokens, "currency": quote.currency}
        return self._fence.run("reserve", {**call, **prices, **sizes})

    def refund(self, *, maybe_billed: bool, usage: Usage | None = None) -> None:
        """Settle a failed call at its `usage`, or else release its reservation unless it may be billed."""
        self._fence.run("refund", {"maybe_billed": maybe_billed, "usage": usage and usage.model_dump()})

    def record_prompt(self, fields: dict[str, str]) -> None:
        """Keep a prompt's fields. They go with the next write."""
        self._fence.later("record_prompt", {"fields": list(fields)}, *fields.values())

    def replied(self, entry: Replied) -> None:
        """Record a model's reply, and count its usage."""
        usage: Usage = entry.reply.usage
        self._append("model_replied", entry, {"usage": usage.model_dump(), "model": entry.reply.model})

    def used(self, entry: Noted, usage: Usage, model: str | None) -> None:
        """Count what a tool reported, which `entry` notes."""
        self._append("tool_usage", entry, {"usage": usage.model_dump(), "model": model and model[:200]})

    def called(self, entry: Called, intent: Intent, clearance: Clearance, *, later: bool = False) -> bool:
        """Record that the call starts. False, with nothing recorded, if its clearance does not hold.

        With `later` nothing can forbid it, and the record goes with the next write or `flush`.
        """
        small = len(dumps(entry.args)) <= EVENT_ARGS_BYTES
        event = {"tool": entry.tool, "call": entry.call, "args": entry.args if small else None}
        args = {**_ledger_args(intent, entry), **vars(clearance), "under_way": later}
        description = self._describe(intent, entry.call) if intent.effect != "read" else ""
        return self._append("tool_started", entry, args, dumps(event), description, later=later)

    def returned(
        self, entry: Returned, intent: Intent, outcome: EffectOutcome | None, *, later: bool = False
    ) -> None:
        """Record how a tool call ended. With `later`, the record goes with the next write."""
        event = {"tool": entry.tool, "call": entry.call, "error": entry.error}
        failed = entry.error is not None and entry.error_code not in _NOT_THE_TOOLS_FAULT
        outcome = outcome if intent.effect != "read" or outcome == "rejected" else None
        args = {**_ledger_args(intent, entry), "outcome": outcome, "failed": failed or None}
        description = self._describe(intent, entry.call, entry.error) if outcome else ""
        self._append("tool_finished", entry, args, dumps(event), description, later=later)

    def flush(self) -> None:
        """Send the deferred writes."""
        self._fence.flush()

    def save_artifact(self, name: str, data: bytes, content_type: str) -> None:
        """Store a file with the goal."""
        about = Artifact(name=name, size=len(data), content_type=content_type, step=step_of(self.offer.job))
        self._fence.run("save_artifact", {"name": name}, about.model_dump_json(), self._values.stored(data))

    def note_left_out(self, name: str, sentences: list[str]) -> None:
        """Have the goal's report say what was not read of a file. `sentences` is not empty."""
        self._fence.run("note_left_out", {"name": name, "sentences": sentences})

    def patch(
        self, change: PlanChange, *, keep_lease: bool = False, hold: bool = False, draft: bool = False
    ) -> None:
        """Apply the change, which ends the job unless `keep_lease`.

        `hold` keeps steps back until the job ends. A `draft` lets them start, as far as they do no harm.
        """
        options = {"goal": self.offer.goal, "keep_lease": keep_lease, "hold": hold or None}
        send_change(self.store, self._fence.run, change, options | {"draft": draft or None})

    def complete(
        self,
        result: Any,
        *,
        revision: str | None = None,
        missing: Sequence[str] = (),
        cause: str | None = None,
    ) -> bool:
        """Complete the job, and return whether its canvas is intact and may continue."""
        args = {"revision": revision, "missing": list(missing) or None, "cause": cause}
        return bool(self._fence.run("complete", args, self._values.stored(dumps(result))).fields["intact"])

    def fail(self, failure: Failed, retry_seconds: float | None = None) -> None:
        """End the attempt.

        With `retry_seconds` the job runs again after that time, and otherwise it fails.
        """
        args = {"error": failure.error, "error_code": failure.error_code, "retry_ms": _ms(retry_seconds)}
        self._fence.run("fail", args, encode(failure))

    def pause(self, seconds: float, reason: str, *, outage: bool = False, for_plan: bool = False) -> None:
        """Release the job, to be offered again after `seconds`."""
        self._fence.run(
            "pause", {"delay_ms": _ms(seconds), "reason": reason, "outage": outage, "for_plan": for_plan}
        )

    def hand_over(self, seconds: float, reason: str, waits_for: str, waits_until: float | None) -> None:
        """Pause the job so that another worker may take it, and show what kind of worker it waits for."""
        waiting = {"waits_for": waits_for, "waits_until": waits_until}
        self._fence.run("pause", {"delay_ms": _ms(seconds), "reason": reason, "handover": waiting})

    def read_signal(self, name: str | None, note: str | None = None) -> tuple[int, bytes | None]:
        """Return Redis's time in milliseconds, and the payload of the signal `name` if it has arrived.

        `note` is that of the job's wait, for which a payload may have been set aside.
        """
        reply = self._fence.run("read_signal", {"signal": name, "note": note})
        return reply.fields["now"], reply.data[0] if reply.data else None

    def refuse_edit(self, reason: str) -> None:
        """Add to the log of decisions that the arguments which a person last gave this job were refused."""
        self._fence.run("refuse_edit", {}, dumps(reason))

    def used_callback(self, key: str, signal: str) -> None:
        """Record that the call with this idempotency key has ended with a signal that is its own."""
        self._fence.run("used_callback", {"key": key, "signal": signal})

    def wait(self, wait: JobWait, wake_at: int | None, reason: str) -> None:
        """Give the job back until its signal arrives, or until `wake_at` on Redis's clock."""
        until = iso_time(moment(wait.ends_at)) if wait.ends_at else None
        event = {"reason": reason, "waits_for": wait.signal or wait.celery_task, "waits_until": until}
        self._fence.run("wait", {"wait": wait.model_dump(), "wake_at": wake_at, "event": event})

    def block(self, pending: PendingDecision, seconds: float | None, on_expiry: Decided | None) -> None:
        """Release the job until a person decides, or until `seconds` have passed."""
        args = {"entry": pending.id, "kind": pending.kind, "expires_ms": _ms(seconds)}
        self._fence.run("block", args, dumps(pending.model_dump()), encode(on_expiry) if on_expiry else "")

    def undone(self, entry: LedgerEntry, *, agreed: bool) -> None:
        """Record that this undo job has undone the entry, and whether a person has `agreed` to go on."""
        names = {"field": entry.field, "tool": entry.tool, "call": entry.call}
        self._fence.run("undo_progress", {**names, "agreed": agreed})

    def undo_on(self, queue: str | None) -> None:
        """Have this undo job's next offer go to `queue`, or with None to the goal's."""
        self._fence.run("undo_progress", {"queue": queue})

    def skip(self) -> None:
        """Skip the step because its condition is false, and the steps that depend on it."""
        self._fence.run("skip", {})

    def halt(self, code: str, message: str) -> None:
        """Fail the whole goal, with no replan."""
        self._fence.run("halt", {"error_code": code, "error": message})

    def _extend(self) -> None:
        self._fence.run("extend_lease", {"lease": self._seconds * 1000})

    def _append(
        self, script: str, entry: Entry, args: dict[str, Any], *data: str, later: bool = False
    ) -> bool:
        stored = self._values.stored(encode(entry), entry.result if isinstance(entry, Returned) else None)
        args = {**args, "index": self._length}
        if later:
            self._fence.later(script, args, stored, *data)
        elif self._fence.run(script, args, stored, *data).refused:
            return False
        self._length += 1
        return True

    def _describe(self, intent: Intent, call: str, error: str | None = None) -> str:
        facts = vars(intent) | {"step": step_of(self.offer.job), "call": call, "error": error}
        del facts["key"], facts["undoable"]
        return dumps({name: value for name, value in facts.items() if value is not None})


def _ledger_args(intent: Intent, entry: Called | Returned) -> dict[str, Any]:
    names = ("key", "tool", "signature", "effect", "undoable")
    return {"call": entry.call, **{name: getattr(intent, name) for name in names}}


def encode(entry: Entry) -> str:
    """Encode a transcript entry as JSON."""
    return dumps(entry.model_dump())


def _ms(seconds: float | None) -> int | None:
    return None if seconds is None else round(seconds * 1000)
