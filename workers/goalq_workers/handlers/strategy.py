"""One turn of a step's strategy, which is a pure function: this reads the store for it."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from goalq.goal import SideEffect
from goalq.model.calls import ModelRequest
from goalq.plan import StoredStep
from goalq.plan.state import PlanState
from goalq.store.goals import calls, queries
from goalq.store.jobs.plan_changes import PlanChange
from goalq.store.records import JobRecord
from goalq_planner.analysis.estimate import PROMPT_TOKENS, RESULT_TOKENS
from goalq_planner.answer.compose import Record
from goalq_planner.prompting.goal_context import StepInputs
from goalq_planner.strategies.base import Expansion, StrategyContext, StrategyFunction
from goalq_planner.strategies.planner_options import extras_for
from goalq_workers.job.context.inputs import inputs_of, results_of
from goalq_workers.job.declines import until_accepted
from goalq_workers.job.job import Job
from goalq_workers.job.model_calls.roles import role_model_call
from goalq_workers.job.revisions import revise_plan
from goalq_workers.job.shortfalls import failed_before


def run_strategy(job: Job, step: StoredStep, strategy: StrategyFunction) -> Any:
    """Run one turn of a strategy. Return the step's result, or the change that starts its next round."""
    options = job.spec.strategy_options.overlaid(step.strategy_options)
    # Only a task can ask for a revision, so a planner must not take it for a tool that a step can call.
    tools = job.toolbox.only(job.toolbox.tools.keys() - {revise_plan.name})
    goal_context = replace(job.goal_context(), toolbox=tools)
    turn = StrategyContext(
        step, goal_context, options, role_model_call(job), _StorePlanReader(job), extras_for(job.spec)
    )
    outcome = until_accepted(job, goal_context, lambda told: strategy(replace(turn, goal_context=told)))
    return (
        PlanChange("expand", outcome.steps, version=outcome.version)
        if isinstance(outcome, Expansion)
        else outcome
    )


def calls_left(job: Job) -> int | None:
    """About how many more model calls the goal's budgets cover; None if it has none."""
    goal, used = job.goal, job.goal.usage
    prompt, completion = PROMPT_TOKENS + RESULT_TOKENS, RESULT_TOKENS
    covered: list[float] = []
    if goal.max_model_calls is not None:
        covered.append(goal.max_model_calls - used.model_calls)
    if goal.max_tokens is not None:
        covered.append(
            (goal.max_tokens - used.prompt_tokens - used.completion_tokens) / (prompt + completion)
        )
    if goal.max_cost is not None and not job.runtime.gateway.missing():
        quote = job.runtime.gateway.quote(ModelRequest("step", []))
        if price := prompt * (quote.prompt_price or 0) + completion * (quote.completion_price or 0):
            covered.append((goal.max_cost - (used.cost or 0)) / price)
    if not covered:
        return None
    # A resumed job must read its recorded replies as it did the first time.
    return int(job.journal.remember("calls_left", lambda: int(min(covered))))


class _StorePlanReader:
    def __init__(self, job: Job) -> None:
        self._job, self._store, self._goal_id = job, job.store, job.goal.id

    def inputs(self, ids: Sequence[str]) -> StepInputs:
        return inputs_of(self._store, self._goal_id, ids)

    def results(self, ids: Sequence[str]) -> dict[str, Any]:
        return results_of(self._store, self._goal_id, ids)

    def steps(self, ids: Sequence[str]) -> list[StoredStep]:
        (definitions,) = queries.step_parts(self._store, self._goal_id, ids, "steps")
        return [StoredStep.model_validate(json.loads(found)) for found in definitions if found]

    def are_free(self, ids: Sequence[str], parent: str) -> bool:
        jobs, definitions = queries.step_parts(self._store, self._goal_id, ids, "jobs", "steps")
        return all(
            JobRecord.model_validate_json(job).phase == "skipped" and json.loads(step).get("parent") == parent
            for job, step in zip(jobs, definitions, strict=True)
            if job and step
        )

    def state(self) -> PlanState:
        return queries.plan_state(self._store, self._goal_id)

    def failed_before(self) -> bool:
        return bool(self._job.earlier_error)

    def effects(self) -> list[SideEffect]:
        return self._job.effects()

    def record(self, ids: Sequence[str]) -> Record:
        assert self._job.step
        made = partial(calls.of_steps, self._store, self._goal_id, ids)
        return Record(made, failed_before(self._job, self._job.step))

    def calls_left(self) -> int | None:
        return calls_left(self._job)
