"""Holds one ended goal against the ledger."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from math import inf

import goalq
from bench.chaos import capped, undo_goals
from bench.chaos.changing_goals import REMINDER
from bench.chaos.goals import CODE, READS, Errand
from bench.chaos.ledger import Ledger, Line
from bench.chaos.model import MODEL
from bench.chaos.owner import is_blamed
from bench.chaos.tools import UNDO
from bench.chaos.undo_audit import NOT_UNDONE, OVERLAP, WRONGLY_UNDONE, Span, undo_breaches
from bench.chaos.wait_audit import SIGNAL_LOST, WOKE_TWICE, WRONG_BRANCH, wait_breaches
from bench.chaos.waiting_goals import KIND
from goalq.goal import StepReport
from goalq.transcript import Called, Decided, Entry, Failed, Replied, Returned

LOST = "goals lost, stuck or wrong"
DISORDER = "steps out of order"
TWICE = "unsafe effects made twice"
UNAPPROVED = "effects without approval"
REPEATED = "recorded calls repeated"
REREAD = "recorded reads of code made again"
DIED = "workers that died unharmed"
ARGUMENTS = "calls with other arguments than the recorded ones"
UNRENEWED = "silent connections that stopped a heartbeat"
STALE = "writes accepted under a lost lease"
RULES = (LOST, DISORDER, TWICE, UNAPPROVED, REPEATED, ARGUMENTS, STALE, UNRENEWED, DIED)
RULES += (SIGNAL_LOST, WOKE_TWICE, WRONG_BRANCH, REREAD, NOT_UNDONE, WRONGLY_UNDONE, OVERLAP)
RULES += (capped.PASSED,)

# How soon a worker that wakes makes the call for which the store had cleared it before it froze.
WAKING_SECONDS = 3
CRASHES_TO_BLAME = 3
_FAULTS = ("kill", "freeze", "thaw", "restart", "drain", "silence")
_EFFECTFUL = ("send", "pay", "ship", "charge", "refund", "post", "mail", "export", "dispatch", "spend")
_EFFECTFUL += tuple(prefix + name for prefix in ("", "undo_") for name in ("reserve", "authorise", "dawdle"))


@dataclass(frozen=True)
class Breach:
    rule: str
    detail: str


class Audit:
    def __init__(self, client: goalq.Client, ledger: Ledger, goal_id: str, errand: Errand) -> None:
        self._ledger, self._errand = ledger, errand
        handle = self._handle = client.handle(goal_id)
        self.goal = handle.get()
        self._transcripts = {step.id: handle.transcript(step.id) for step in self.goal.steps}
        entries = [entry for transcript in self._transcripts.values() for entry in transcript]
        for job in ("plan", "replan", "answer"):
            with suppress(goalq.NotFound):
                entries += handle.transcript(job=job)
        undos: list[Entry] = []
        with suppress(goalq.NotFound):
            undos = handle.transcript(job="undo")
        entries += undos
        self._transcripts |= {UNDO + step.id: undos for step in self.goal.steps}
        self.blamed = is_blamed(self.goal) or any(
            isinstance(entry, Failed) and entry.error_code == "worker_lost" for entry in undos
        )
        self._recorded = {receipt for entry in entries for receipt in _receipts(entry)}
        self._replies = {_receipts(entry)[0] for entry in entries if isinstance(entry, Replied)}
        self._calls = ledger.of(goal_id, "began")
        self.readers = {call.worker for call in self._calls if call.step == CODE}
        """The workers that made the reads of its code step."""
        self.stragglers = 0
        """Calls that a worker, on waking, made after its successor had."""

    def breaches(self) -> list[Breach]:
        found = [*self._outcome(), *self._order(), *self._effects(), *self._repeats(), *self._arguments()]
        found += self._reads() if self.readers and self.goal.step(CODE).status == "completed" else ()
        if self._errand.kind == KIND and self.goal.status == "completed" and not is_blamed(self.goal):
            found += wait_breaches(self._handle, self._ledger)
        if self._errand.kind == capped.KIND:
            found += capped.cap_breaches(self.goal, self._ledger, blamed=self.blamed)
        if self._errand.kind == undo_goals.KIND:
            found += undo_breaches(self.goal, self._errand, self._ledger, blamed=self.blamed)
        return [Breach(rule, f"Goal {self.goal.id} ({self._errand.kind}): {what}") for rule, what in found]

    def spans(self) -> Iterator[Span]:
        """A call that a worker makes after it has lost its lease is not recorded, and not counted."""
        lines = [line for line in self._ledger.by_goal[self.goal.id] if line.receipt in self._recorded]
        places = [line.position for line in lines if line.kind == "began" or _settles(line)]
        if places and (key := self._errand.fields.get("concurrency_key")):
            yield Span(key, self.goal.id, min(places), max(places))

    def _outcome(self) -> Iterator[tuple[str, str]]:
        goal, errand = self.goal, self._errand
        if is_blamed(goal) and (faults := self._faults_met()) < CRASHES_TO_BLAME:
            yield LOST, f"it was blamed for crashes, and only {faults} workers were harmed while it ran."
        if foreign := self._replies - {call.receipt for call in self._calls}:
            yield LOST, f"it recorded the replies {sorted(foreign)}, which the model never gave it."
        if goal.status != "completed":  # The owner has judged that.
            return
        if missing := errand.effects - {line.step for line in self._ledger.of(goal.id, "effect")}:
            yield LOST, f"it completed without the effects of {sorted(missing)}."
        elif errand.model_calls not in (None, goal.usage.model_calls):
            rule = REPEATED if goal.usage.model_calls > errand.model_calls else LOST
            yield rule, f"it recorded {goal.usage.model_calls} replies and needs {errand.model_calls}."

    def _faults_met(self) -> int:
        start, end = self.goal.created_at.timestamp(), (self.goal.finished_at or datetime.now()).timestamp()
        return sum(
            line.kind in ("kill", "freeze") and start < line.at < end for line in self._ledger.by_goal[""]
        )

    def _order(self) -> Iterator[tuple[str, str]]:
        for step in self.goal.steps:
            calls = self._ledger.of(self.goal.id, "began", step.id)
            for needed in map(self.goal.step, step.depends_on):
                # A step that splits itself comes to depend on parts which its own calls made.
                if calls and needed.parent != step.id and calls[0].position < self._end_of(needed):
                    yield DISORDER, f"{step.id} began before {needed.id} had ended."

    def _end_of(self, step: StepReport) -> float:
        """Where the last of the calls that the step's result came from ended."""
        lines = [line for line in self._ledger.by_goal[self.goal.id] if line.step == step.id and line.receipt]
        if kept := [line.position for line in lines if line.receipt in self._recorded and _settles(line)]:
            return max(kept)
        # The strategies' tools return no receipt, and a step that joins its parts makes no call.
        return min((line.position for line in lines if line.kind == "ended"), default=inf if lines else -1)

    def _effects(self) -> Iterator[tuple[str, str]]:
        effects = self._ledger.of(self.goal.id, "effect")
        for step, times in Counter(line.step for line in effects).items():
            if times > 1:
                yield TWICE, f"{step} had its effect {times} times."
        for line in effects:
            if line.step == REMINDER:
                yield TWICE, "the reminder repeated the mail."
            if line.name in ("pay", "refund") and json.loads(line.args) != self._approved_before(line):
                yield UNAPPROVED, f"{line.step} paid with {line.args}."

    def _approved_before(self, effect: Line) -> object:
        """The arguments in the owner's last approval before the effect."""
        lines = self._ledger.by_goal[self.goal.id]
        approvals = [line for line in lines if line.kind in ("approved", "found_undone")]
        earlier = [line for line in approvals if line.step == effect.step and line.position < effect.position]
        return json.loads(earlier[-1].args) if earlier else None

    def _arguments(self) -> Iterator[tuple[str, str]]:
        """Each request has the arguments of a recorded start, and those of its step's earlier requests."""
        first: dict[str, dict[str, str]] = {}
        for line in self._ledger.by_goal[self.goal.id]:
            if line.kind not in ("effect", "absorbed"):
                continue
            args = json.loads(line.args)
            starts = [entry.args for entry in self._transcripts[line.step] if isinstance(entry, Called)]
            if args not in starts:
                yield ARGUMENTS, f"{line.step} got {line.args}, and the store recorded {starts}."
            elif any(args.get(name, was) != was for name, was in first.setdefault(line.step, args).items()):
                yield ARGUMENTS, f"{line.step} got {first[line.step]}, and then {line.args}."

    def _reads(self) -> Iterator[tuple[str, str]]:
        """The code's result is made of its recorded reads, each recorded once."""
        ends = [entry.result for entry in self._transcripts[CODE] if isinstance(entry, Returned)]
        if len(ends) != READS or sorted(ends) != sorted(self.goal.step(CODE).result):
            yield REREAD, f"its code recorded {ends}, and returned {self.goal.step(CODE).result}."

    def _repeats(self) -> Iterator[tuple[str, str]]:
        kept: dict[tuple[str, str], Line] = {}
        # What a person found out was recorded only then, and not when the call ended.
        found = {line.step: line.position for line in self._ledger.of(self.goal.id, "found_done")}
        for call in self._calls:
            early = call.name != MODEL and call.position < found.get(call.step, 0)
            if (first := kept.get((call.step, call.key))) and not early:
                if call.receipt not in self._recorded and self._slept_through(call, first):
                    self.stragglers += 1
                else:
                    yield REREAD if call.step == CODE else REPEATED, self._repeat(call, first)
            elif call.receipt in self._recorded:
                kept[call.step, call.key] = call

    def _repeat(self, call: Line, first: Line) -> str:
        near = [
            line for line in self._ledger.by_goal[""] if line.kind in _FAULTS and abs(line.at - call.at) < 10
        ]
        faults = ", ".join(f"{line.kind} {line.worker} at {line.at - call.at:+.1f} s" for line in near)
        return (
            f"worker {call.worker} called {call.name} again for {call.step or 'it'}, "
            f"{call.at - first.at:.1f} s after worker {first.worker}. Around then: {faults or 'no fault'}."
        )

    def _slept_through(self, call: Line, first: Line) -> bool:
        before = self._ledger.by_goal[""]
        naps = [line for line in before if line.worker == call.worker and line.position < call.position]
        naps = [line for line in naps if line.kind in ("freeze", "thaw")]
        return any(
            freeze.position < first.position and call.at - thaw.at < WAKING_SECONDS
            for freeze, thaw in zip(naps[::2], naps[1::2], strict=False)
        )


def _receipts(entry: Entry) -> list[str]:
    if isinstance(entry, Replied):
        return [str(entry.reply.usage.completion_tokens)]
    if isinstance(entry, Decided) or (isinstance(entry, Returned) and not entry.retry):
        return re.findall(r"receipt-\w+", entry.model_dump_json())
    return []


def _settles(line: Line) -> bool:
    """An unsafe call counts from its effect, since a person may record it before a frozen worker ends it."""
    return line.kind in (("effect", "absorbed") if line.name in _EFFECTFUL else ("ended",))
