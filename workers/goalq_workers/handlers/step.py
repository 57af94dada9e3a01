"""A step: one tool call, some code, a ReAct loop, or one turn of its strategy."""

from collections.abc import Callable
from functools import partial
from typing import Any

from goalq.errors import Fault, InvalidPlan, JobFailed
from goalq.plan import StoredStep
from goalq.plan.models import StepKind
from goalq.plan.references import nulls_in_text, referenced, resolve, split_reference
from goalq.serialization.json_schema import mismatches
from goalq_planner.strategies.base import StrategyFunction
from goalq_planner.strategies.for_each import for_each
from goalq_planner.strategies.registry import definition_of
from goalq_planner.strategies.template import run_template
from goalq_workers.handlers.condition import check_condition
from goalq_workers.handlers.strategy import run_strategy
from goalq_workers.handlers.verify import POOR_QUALITY
from goalq_workers.job import result_types, routing, trust
from goalq_workers.job.code import CodeRun
from goalq_workers.job.context.inputs import inputs_of, purpose, results_of
from goalq_workers.job.interrupts import NeedsDecision
from goalq_workers.job.job import Job
from goalq_workers.job.tool_calls.tool_call import ToolCallRequest, call_tool, rejection
from goalq_workers.job.typed_references import TypedReferences
from goalq_workers.react.loop import Loop

ABSENT = "absent"
CALL = "call"
READ = "read"
START = "start"


def run(job: Job) -> Any:
    """Run a step, and return its result or the change that adds its children."""
    step = job.step
    assert step is not None
    trust.inherit(job)
    _check_vital(job, step)
    check_condition(job, step)
    _find_worker(job, step)
    # A tool call is approved with its arguments, an item by itself, and a strategy before its first turn.
    if step.approval and not step.tool and step.for_each is None and step.original is None:
        _await_approval(job, step)
    if step.task and step.original and job.record.retried and job.record.error_code == POOR_QUALITY:
        return _correct(job, step)
    if strategy := _strategy_of(step):
        if result_types.is_noted(step):
            result_types.note_step(job, result_types.of_steps(job, step.state.get("items", [])))
        return run_strategy(job, step, strategy)
    return _RUNNERS[step.kind](job, step)


def _strategy_of(step: StoredStep) -> StrategyFunction | None:
    """None for a step that is one tool call or one ReAct loop."""
    if step.for_each is not None:
        return for_each
    return definition_of(step).turn if step.kind == "task" else None


def _find_worker(job: Job, step: StoredStep) -> None:
    """Hand the step over if another worker suits it better. A tool call does that for its own tool."""
    if step.agent:
        routing.require_for_step(job, [routing.Need("agent", step.agent)])
    if step.task is None:
        return
    if _strategy_of(step):
        options = job.spec.strategy_options.overlaid(step.strategy_options)
        routing.require_for_step(job, routing.tool_needs([options.proposer, options.evaluator]))
    lists = (job.spec.tools, job.agent.tools if job.agent else None, step.tools)
    if allowed := [set(names) for names in lists if names is not None]:
        routing.prefer(job, routing.tool_needs(set.intersection(*allowed)))


def _run_template(job: Job, step: StoredStep) -> Any:
    try:
        return run_strategy(job, step, partial(run_template, job.template))
    except InvalidPlan as error:
        routing.remaining_faults(job, [step], [Fault("bad_template", step.id, str(error))])
        raise


def _correct(job: Job, step: StoredStep) -> Any:
    """Have a model correct a parent's result, with `read` tools only: its children's effects are done."""
    job.step = step.model_copy(update={"tool_access": "read", "assumes": None})
    return Loop(job, job.step).run()


def _check_vital(job: Job, step: StoredStep) -> None:
    for name, error in inputs_of(job.store, job.goal.id, step.vital).errors.items():
        raise JobFailed("part_failed", f"Step {name!r} failed: {error}")


def _call(job: Job, step: StoredStep) -> Any:
    tool = str(step.tool)
    named = referenced(step, {*step.dependencies, *step.bound})
    wanted = [name for name in named if name not in step.bound]
    values = _results(job, wanted) | step.bound
    args = resolve(step.args, values)
    _check_texts(job, step, values)
    returned = call_tool(job, ToolCallRequest(CALL, tool, args, doubted=step.doubted))
    if returned.error is not None:
        raise JobFailed(returned.error_code or "tool_error", returned.error)
    if result_types.is_noted(step):
        result_types.note_step(job, [result_types.of_call(job, tool, CALL)])
    return _fitting(step, returned.result)


def _check_texts(job: Job, step: StoredStep, values: dict[str, Any]) -> None:
    """Refuse to write "Dear null". A person's step may quote a step that has no result."""
    tool = job.toolbox.tools.get(str(step.tool))
    if tool is None or tool.effect == "read" or job.journal.history(CALL):
        return
    for name in nulls_in_text(step.args, values):
        head = split_reference(name, values)[0]
        if not (step.author == "person" and head in step.dependencies and values[head] is None):
            raise JobFailed(
                "bad_reference",
                f'The reference ${{{name}}} is null, so {tool.name} would get "null" inside a text. '
                "Rule that case out with `when`, or have code or a task write the text.",
            )


def _run_code(job: Job, step: StoredStep) -> Any:
    routing.require_for_step(job, routing.tool_needs(step.tools))
    run = CodeRun(job, READ, step.tools or ())
    result = run.result(str(step.code), TypedReferences(job, step).resolve(step.args))
    result_types.note_step(job, [run.types])
    return _fitting(step, result)


def _fitting(step: StoredStep, result: Any) -> Any:
    if step.output_schema is not None and (faults := mismatches(result, step.output_schema)):
        raise JobFailed("bad_output", f"The result does not fit the step's output_schema. {' '.join(faults)}")
    return result


def _results(job: Job, names: list[str]) -> dict[str, Any]:
    """A step that went on without a dependency stays so, or a repair would change a call under way."""
    results = results_of(job.store, job.goal.id, names)
    absent = [name for name, result in results.items() if result is None]
    if absent or job.journal.remembers(ABSENT):
        results |= dict.fromkeys(job.journal.remember(ABSENT, lambda: absent))
    return results


def _await_approval(job: Job, step: StoredStep) -> None:
    decision = job.journal.decision(START)
    if decision is None:
        raise NeedsDecision("approval", START, f"This step needs approval before it starts: {purpose(step)}")
    if decision.verdict == "reject":
        raise JobFailed("rejected", f"The step was {rejection(decision)}")


_RUNNERS: dict[StepKind, Callable[[Job, StoredStep], Any]] = {
    "task": lambda job, step: Loop(job, step).run(),
    "tool": _call,
    "template": _run_template,
    "code": _run_code,
}
