"""Reads the goals from which templates are suggested."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from goalq.errors import NotFound
from goalq.goal import GoalSummary
from goalq.goal.spec import GoalSpec
from goalq.recurring.matching import is_only_text
from goalq.recurring.recorded import PlannedGoal, Record
from goalq.store.goals import calls, decisions, ledger, listing, queries
from goalq.store.records import PLAN
from goalq.store.store import Store
from goalq.store.templates import TemplateRepository
from goalq.template.from_goal import worked_steps

_REFUSALS = ("cannot_plan", "needs_information", "rejected")


def planned_goals(templates: TemplateRepository, limit: int) -> Iterator[PlannedGoal]:
    """Yield those of the tenant's newest goals that a planner got, and that no template would match now."""
    wordings = templates.wordings()
    for goal in listing.page(templates.store, templates.tenant, None, {}, limit, None).goals:
        went_well = goal.status == "completed" and not (goal.partial or goal.replans)
        if (went_well or goal.error_code in _REFUSALS) and not (goal.template or wordings.match(goal.goal)):
            with suppress(NotFound):  # It has just expired, or been erased.
                yield from _read(templates.store, goal)


def _read(store: Store, goal: GoalSummary) -> Iterator[PlannedGoal]:
    fields, record = queries.submitted_fields(store, goal.id, None), queries.record(store, goal.id)
    if fields.get("files") or record.messages or record.undone or queries.submitted_plan(store, goal.id):
        return
    read = ("goal", "strategy", "context", "untrusted_input", "follows", "instructions", "tools")
    spec = GoalSpec.model_construct(**{name: fields[name] for name in read if name in fields})
    if not is_only_text(spec):
        return
    if goal.status != "completed":
        yield PlannedGoal(goal, spec, [], goal.usage, Record)
        return
    state, planning = queries.plan_state(store, goal.id), queries.job_record(store, goal.id, PLAN)
    # A plan may hold a person's answer, which was for that goal alone.
    asked = any(each.action == "answer" for each in decisions.of_goal(store, record))
    if not (asked or planning.untrusted or state.exposed):
        yield PlannedGoal(goal, spec, worked_steps(state), planning.usage, partial(_record, store, goal.id))


def _record(store: Store, goal_id: str) -> Record:
    with suppress(NotFound):
        steps = queries.goal(store, goal_id).steps
        made = list(calls.of_steps(store, goal_id, [step.id for step in steps]))
        return Record(steps, made, ledger.effects(store, goal_id))
    return Record()
