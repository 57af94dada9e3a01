"""What the record says that a goal has not done, whatever its models say."""

from functools import partial

from goalq.goal import SideEffect
from goalq.plan import StoredStep
from goalq.plan.references import ITEM
from goalq.plan.state import PlanState
from goalq.store.goals import calls, doubts, ledger, queries
from goalq.store.history.review import all_events
from goalq_planner.answer.failed_writes import describe, failed_writes, went_wrong
from goalq_planner.answer.lost_asks import lost_asks
from goalq_planner.answer.repairs import Repairs
from goalq_workers.job.context.inputs import results_of
from goalq_workers.job.job import Job


def shortfalls(job: Job, state: PlanState) -> dict[str, list[str]]:
    """Name, by cause, the failed writes, the lost asks, and what completed steps left out."""
    unserved = doubts.unserved_asks(job.store, job.goal.id)
    found = {
        "step_incomplete": [name for names in state.missing.values() for name in names],
        "not_planned": [f"{ask}: no step was planned for it." for ask in unserved],
    }
    entries = _ledger(job)
    all_ran = len(state.not_taken) == sum(status != "completed" for status in state.statuses.values())
    if all_ran and not any(map(went_wrong, entries)):
        return found
    repairs = Repairs(all_events(job.store, job.goal.id), state)
    writes = failed_writes(entries, state, repairs, job.goal_context(), partial(_seen, job, state))
    lost = list(lost_asks(state, repairs, {write.step for write in writes}))
    return {"write_failed": [*map(describe, writes)], "step_failed": lost, **found}


def failed_before(job: Job, step: StoredStep) -> list[str]:
    """Name the failed writes of the steps that have ended, for a task that follows other steps."""
    if not (job.goal.has_failed_writes and step.dependencies):
        return []
    state = queries.plan_state(job.store, job.goal.id)
    repairs = Repairs(all_events(job.store, job.goal.id), state)

    def concerns(other: StoredStep) -> bool:
        fellow_item = ITEM in step.bound and other.parent == step.parent
        return state.statuses[other.id] in ("completed", "failed", "skipped") and not fellow_item

    writes = failed_writes(_ledger(job), state, repairs, job.goal_context(), partial(_seen, job, state))
    return [describe(write) for write in writes if concerns(state.steps[write.step])]


def _seen(job: Job, state: PlanState, name: str) -> list[object]:
    step, store, goal_id = state.steps[name], job.store, job.goal.id
    own = [call.result for _, call in calls.of_steps(store, goal_id, [name])]
    return [job.spec.context, step.bound, results_of(store, goal_id, step.dependencies), *own]


def _ledger(job: Job) -> list[SideEffect]:
    return list(ledger.read(job.store, job.goal.id).entries) if job.goal.has_effects else []
