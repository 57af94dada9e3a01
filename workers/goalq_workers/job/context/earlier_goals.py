"""Reads the conversation that a goal follows."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from goalq.errors import NotFound
from goalq.files.attachments import Attachment
from goalq.goal import Goal
from goalq.store.goals import chain, ledger, queries
from goalq.store.records import GoalRecord, step_job
from goalq.store.store import Store
from goalq.transcript import Called, Decided, Entry, Returned
from goalq_planner.prompting.earlier_goals import full_text
from goalq_planner.prompting.goal_context import GONE, EarlierCall, EarlierFile, EarlierGoal

MAX_STEPS = 200
"""Of each earlier goal, the calls of this many last steps are read."""
_CACHE_CHARS = 20_000_000


class _Cache:
    """Ended goals, which every step of every follow-up would otherwise read again."""

    def __init__(self) -> None:
        self._goals: OrderedDict[str, tuple[EarlierGoal, int]] = OrderedDict()
        self._chars = 0
        self._lock = threading.Lock()

    def get(self, store: Store, record: GoalRecord) -> EarlierGoal:
        # A retry changes when the goal ended, and a call that outlives it changes `busy`.
        name = f"{record.rank} {record.id} {record.finished} {record.busy}"
        with self._lock:
            if name in self._goals:
                self._goals.move_to_end(name)
                return self._goals[name][0]
        goal = _read(store, record)
        if record.ended and (size := len(full_text(goal)) + 1000) <= _CACHE_CHARS:
            with self._lock:
                self._chars += 0 if name in self._goals else size
                self._goals[name] = goal, size
                while self._chars > _CACHE_CHARS:
                    self._chars -= self._goals.popitem(last=False)[1][1]
        return goal


_cache = _Cache()


def followed(store: Store, goal_id: str, tenant: str) -> EarlierGoal:
    """Return the goal `goal_id`, with those before it, as far as they are kept."""
    try:
        found = chain.ending_with(store, goal_id, tenant)
        last = _cache.get(store, found.goals[-1])
    except NotFound:
        return GONE
    before: list[EarlierGoal] = []
    for record in reversed(found.goals[:-1]):
        try:
            before.insert(0, _cache.get(store, record))
        except NotFound:
            return replace(last, before=before, starts_earlier=True)
    return replace(last, before=before, starts_earlier=not found.whole)


def _read(store: Store, record: GoalRecord) -> EarlierGoal:
    goal = queries.goal(store, record.id, record.tenant)
    started = sorted((step for step in goal.steps if step.started_at), key=lambda step: str(step.started_at))
    transcripts = (queries.transcript(store, goal.id, step_job(step.id)) for step in started[-MAX_STEPS:])
    fields = queries.submitted_fields(store, goal.id, record.tenant)
    outside = [fields.get("untrusted_input"), *(each.text for each in goal.messages if each.untrusted)]
    return EarlierGoal(
        goal.goal,
        goal.status,
        goal.answer,
        ledger.effects(store, goal.id) if record.has_effects else [],
        context=fields.get("context"),
        messages=[message.text for message in goal.messages if not message.untrusted],
        outsiders=[text for text in outside if text],
        untrusted=bool(record.untrusted) or any(outside),
        calls=[call for transcript in transcripts for call in _calls(transcript)],
        steps_left_out=max(len(started) - MAX_STEPS, 0),
        error=goal.error,
        files=list(_files(goal, record, fields.get("files", []))),
    )


def _files(goal: Goal, record: GoalRecord, attached: list[dict[str, Any]]) -> Iterator[EarlierFile]:
    """A step may have saved another file under an attachment's name."""
    given = {file["name"]: file for file in attached}
    for file in goal.artifacts:
        saved = {**dict(file), "sha256": f"{record.rank} {record.finished} {record.completed}"}
        about = Attachment.model_validate(saved if file.step else given.get(file.name, saved))
        about.left_out = file.left_out
        yield EarlierFile(goal.id, about, bool(file.step and record.untrusted))


def _calls(transcript: list[Entry]) -> Iterator[EarlierCall]:
    """Yield the calls that ended, with the arguments that ran. A person's answer is a call's result too."""
    args = {}
    for entry in transcript:
        if isinstance(entry, Called):
            args[entry.call] = entry.args
        elif isinstance(entry, Decided) and entry.shown is not None:
            args[entry.call] = entry.shown
        elif isinstance(entry, Returned) and not entry.retry and entry.call in args:
            yield EarlierCall(entry.tool, args.pop(entry.call), entry.result, entry.error)
