"""Reads all that a goal was given or has read, trusted or not, starting with what is nearest to a step."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from goalq.errors import NotFound
from goalq.plan import Step, StoredStep
from goalq.store.goals import messages, queries
from goalq.store.records import PLAN, GoalRecord, JobRecord
from goalq.store.store import Store
from goalq.transcript import Called, Decided, Entry, Returned
from goalq_workers.job import trust
from goalq_workers.job.tool_calls.gate.proposal import Proposal
from goalq_workers.job.tool_calls.gate.values import Source

_GIVEN_FIELDS = ("goal", "context", "instructions", "params", "metadata")
_STEPS_AT_ONCE = 100


def sources(proposal: Proposal) -> Iterator[Source]:
    """Yield the sources of a call's values. Most are found early, so that the rest is never read."""
    job, step = proposal.job, proposal.step
    store, goal = job.store, proposal.goal
    yield from _given(store, goal, vars(job.spec), "")
    yield Source(job.agent and job.agent.instructions, prose=True)
    yield from _calls((entry for call in job.journal.calls() for entry in call), step.id, exposed=True)
    near = [step.id, *step.dependencies]
    if step.parent:
        [[stored]] = queries.step_parts(store, goal.id, [step.parent], "steps")
        parent = StoredStep.model_validate(json.loads(stored or ""))
        near += [parent.id, *(parent.original or parent).dependencies]
    yield from _steps(store, goal.id, near, "")
    yield from map(_written, trusted_steps(proposal))
    yield from _steps(store, goal.id, None, "")
    for earlier in reversed(proposal.followed):
        try:
            where = f" of goal {earlier.id}"
            yield from _given(store, earlier, queries.submitted_fields(store, earlier.id, None), where)
            yield from _steps(store, earlier.id, None, where)
        except NotFound:
            return


def trusted_steps(proposal: Proposal) -> list[StoredStep]:
    """Return the steps that a person wrote or approved, or that were planned before any text was read."""
    job, authority = proposal.job, proposal.authority
    planned = job.spec.approve_plan or not queries.job_record(job.store, job.goal.id, PLAN).untrusted
    first = (step for step in authority.written.values() if step.parent is None)
    return [step for step in first if planned or step.author == "person"]


def _given(store: Store, goal: GoalRecord, fields: Mapping[str, Any], where: str) -> Iterator[Source]:
    yield Source([fields.get(name) for name in _GIVEN_FIELDS], prose=True)
    yield Source(fields.get("untrusted_input"), trust.INPUT + where)
    for message in messages.of_goal(store, goal):
        yield Source(message.text, trust.message(message.number) + where if message.untrusted else None)


def _steps(store: Store, goal_id: str, names: Sequence[str] | None, where: str) -> Iterator[Source]:
    names = queries.step_ids(store, goal_id) if names is None else names
    for start in range(0, len(names), _STEPS_AT_ONCE):
        parts = queries.step_parts(
            store, goal_id, names[start : start + _STEPS_AT_ONCE], "jobs", "steps", "results"
        )
        records = [JobRecord.model_validate_json(job or "") for job in parts[0]]
        transcripts = queries.transcripts(store, goal_id, records)
        for record, definition, result, entries in zip(records, *parts[1:], transcripts, strict=True):
            step = StoredStep.model_validate(json.loads(definition or ""))
            if not record.written_after:
                yield _written(step)
            if result and not record.untrusted:
                yield Source(json.loads(result))
            yield from _calls(entries, step.id, exposed=bool(record.untrusted), where=where)


def _written(step: Step) -> Source:
    return Source([step.task, step.args, step.for_each, step.fallback and vars(step.fallback)], prose=True)


def _calls(entries: Iterable[Entry], step: str, *, exposed: bool, where: str = "") -> Iterator[Source]:
    """Yield what calls returned and people typed. An error vouches for nothing."""
    started: dict[str, Called] = {}
    for entry in entries:
        if isinstance(entry, Called):
            started[entry.call] = entry
        elif isinstance(entry, Decided):
            yield Source([entry.args, entry.result], prose=True)
        elif isinstance(entry, Returned) and (start := started.get(entry.call)):
            if entry.untrusted:
                yield Source([entry.result, entry.error], trust.result(entry.tool, step) + where)
            elif not exposed:
                yield Source(entry.result)
            elif entry.tool not in trust.COMPUTING_TOOLS:
                yield Source(entry.result, given=start.args, confirms=start.effect == "read")
