"""The first job of every goal: make its plan, or check the one that came with it."""

from collections.abc import Iterator, Sequence
from functools import partial

from goalq.errors import JobFailed
from goalq.plan import Plan, Step
from goalq.store.goals import queries
from goalq.store.jobs.plan_changes import PlanChange
from goalq.suggestions import Suggester
from goalq.template import Template
from goalq_planner.prompting.goal_context import GoalContext
from goalq_planner.stored_steps import to_stored_steps, with_joins
from goalq_planner.strategies.first_plan import first_plan
from goalq_planner.strategies.template import inner_steps
from goalq_workers.handlers.given_plan import given_plan
from goalq_workers.handlers.matched_plan import matched_plan
from goalq_workers.handlers.plan_streaming import PlanStreamer
from goalq_workers.handlers.strategy import calls_left
from goalq_workers.handlers.vision import check_vision
from goalq_workers.job import routing
from goalq_workers.job.declines import until_accepted
from goalq_workers.job.interrupts import AbortGoal, NeedsDecision
from goalq_workers.job.job import PINNED, Job
from goalq_workers.job.model_calls.budgets import model_fault, price_fault
from goalq_workers.job.tool_calls.tool_call import rejection

PLAN = "plan"


def run(job: Job) -> PlanChange | None:
    """Make or check the goal's first plan, and wait for its approval if the goal asks for that."""
    if job.goal.version == 0 or job.goal.drafting:
        _check_tools_exist(job)
        if fault := model_fault(job.runtime.gateway, job.spec.model):
            raise JobFailed("unknown_model", fault)
        change = _plan(job)
        _check_prices(job, change.steps)
        check_vision(job, change.steps)
        if not job.spec.approve_plan:
            return change
        job.lease.patch(change, keep_lease=True, hold=True)
    decision = job.journal.decision(PLAN)
    reason = "\n".join(["The plan needs approval before any step runs.", *_unseen(job)])
    if decision is None:
        raise NeedsDecision("plan", PLAN, reason)
    if decision.verdict == "reject":
        raise JobFailed("rejected", f"The plan was {rejection(decision)}")
    return None


def _unseen(job: Job) -> Iterator[str]:
    """Name the calls that the plan can make, and that its steps do not show."""
    steps = queries.plan_state(job.store, job.goal.id).live_steps().values()
    if any(step.tools is None and (step.task or step.fallen_back().task) for step in steps):
        writes = [name for name, tool in job.toolbox.tools.items() if tool.effect != "read"]
        yield f"A task that lists no tools can make these writes: {', '.join(writes) or 'none'}."
    yield from inner_steps(list(steps), partial(_pinned, job))


def _pinned(job: Job, name: str) -> Template:
    """Note the template as it is shown, so that what is approved runs even if it is saved anew."""
    noted = job.journal.remember(PINNED + name, lambda: job.template(name).model_dump(mode="json"))
    return Template.model_validate(noted)


def _plan(job: Job) -> PlanChange:
    if plan := given_plan(job):
        return PlanChange("plan", to_stored_steps(plan.steps, "person", job.toolbox))
    if matched := matched_plan(job):
        return matched
    _check_prices(job, None)
    drafter = PlanStreamer(job)

    def make(goal_context: GoalContext) -> Plan:
        return first_plan(goal_context, drafter, job.spec.strategy_options, calls_left(job), job.spec)

    plan = until_accepted(job, job.goal_context(), make)
    return drafter.whole(with_joins(to_stored_steps(plan.steps, "planner", job.toolbox), {}))


def _check_prices(job: Job, steps: Sequence[Step] | None) -> None:
    if job.goal.max_cost is not None and (
        fault := price_fault(job.runtime.gateway, steps, job.toolbox, job.spec.model)
    ):
        raise AbortGoal("unknown_price", fault)


def _check_tools_exist(job: Job) -> None:
    options = job.spec.strategy_options
    named = [*(job.spec.tools or ()), *filter(None, (options.proposer, options.evaluator))]
    if job.toolbox.lacking(named):
        needs = routing.tool_needs(name for name in named if not routing.is_on_agents_queue(job, name))
        absent = {need.name for need in routing.require_unchecked(job, needs)}
        if unknown := [name for name in job.spec.tools or () if name in absent]:
            message = f"The goal's tools name {unknown[0]!r}, which its worker does not have."
            raise JobFailed("unknown_tool", message + Suggester(job.runtime.toolbox.tools).hint(unknown[0]))
