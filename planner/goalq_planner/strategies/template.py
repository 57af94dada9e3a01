"""Runs a template as a step of another plan. Its steps become that step's children, with no planner call."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from goalq.errors import Fault, InvalidInput, InvalidPlan, JobFailed, NotFound
from goalq.plan import Plan, Step, StoredStep
from goalq.plan.models import Mark
from goalq.plan.references import escaped, is_literal, resolve, with_implied
from goalq.serialization.json_codec import dumps
from goalq.template import VALUE, Template
from goalq.template.render import fill, parameter_problems, with_rules
from goalq.tools.toolbox import Toolbox
from goalq_planner.checks.plans import check_given_plan
from goalq_planner.checks.tools import given_tool_faults
from goalq_planner.prompting.truncate import clip
from goalq_planner.strategies.base import PLANNED, Expansion, StrategyContext, named_values
from goalq_planner.strategies.children import expand_into
from goalq_planner.strategies.hierarchical import expand
from goalq_planner.strategies.subplans import as_children

Find = Callable[[str], Template]

DEEPEST = 10
_GOAL_CHARS = 2000


def run_template(find: Find, turn: StrategyContext) -> Any:
    """Add the template's steps as children, and join their results once they have ended."""
    step = turn.step
    if not turn.is_first:
        # Its children's results are joined like those of an `expand` task.
        task = escaped(step.state.get("goal") or turn.goal_context.goal)
        return expand(replace(turn, step=step.model_copy(update={"task": task})))
    args = resolve(step.args, named_values(step, turn.inputs))
    if step.template == VALUE:
        return args.get("value")
    if step.level >= DEEPEST:
        raise JobFailed("bad_template", f"Templates are nested more than {DEEPEST} deep.")
    try:
        template = find(step.template or "")
        plan = fill(template, args)
    except InvalidInput as error:
        raise JobFailed("bad_arguments", str(error)) from None
    if faults := check_given_plan(plan, turn.goal_context.toolbox.only(template.tools)):
        raise InvalidPlan(faults)
    return _round(turn, with_rules(plan, **template.rules))


def _round(turn: StrategyContext, plan: Plan) -> Expansion:
    goal, ids = clip(plan.goal or "", _GOAL_CHARS), {step.id for step in plan.steps}
    steps = [with_implied(_told(step, goal), ids) for step in plan.steps]
    *placed, parent = expand_into(turn, as_children(turn, steps), {PLANNED: True, "goal": goal}).steps
    return Expansion([*map(partial(_as_written, turn.step), placed, steps), parent])


def _told(step: Step, goal: str) -> Step:
    """Add the template's goal to a task, since the task's prompt now shows another goal."""
    if not (step.task and goal):
        return step
    return step.model_copy(update={"task": f"{step.task}\n\n(This is a part of: {escaped(goal)})"})


def _as_written(parent: StoredStep, child: StoredStep, step: Step) -> StoredStep:
    """A template that a model chose has the model's values in it, and so no more authority than its steps."""
    author = "person" if parent.author == "person" else child.author
    options = step.strategy_options or child.strategy_options
    return child.model_copy(update={"author": author, "strategy_options": options})


def inner_steps(steps: Sequence[Step], find: Find) -> Iterator[str]:
    """Describe the steps of the templates that these steps run, for a person who approves them."""
    named = list(dict.fromkeys(step.template for step in steps if step.template))
    for name in named:
        try:
            inner = [] if name == VALUE else find(name).steps
        except (NotFound, InvalidInput) as error:
            yield f"The steps of the template {name!r} cannot be shown. {error}"
            continue
        named += {step.template for step in inner if step.template} - set(named)
        for step in inner:
            yield f"The template {name!r} has the step {dumps(step.written(Mark.WORK | Mark.LIMIT))}"


def template_faults(steps: Sequence[Step], find: Find, toolbox: Toolbox | None) -> list[Fault]:
    """Check the templates that these steps name, before any step has had side effects."""
    seen: set[tuple[str, ...]] = set()

    def problems(step: Step, within: tuple[str, ...], tools: Toolbox | None) -> Iterator[str]:
        name = step.template
        if name is None or name == VALUE:
            return
        try:
            template = find(name)
        except (NotFound, InvalidInput) as error:
            yield str(error)
            return
        unresolved = [key for key, value in step.args.items() if not is_literal(value)]
        yield from parameter_problems(template, step.args, unresolved)
        tools = tools and tools.only(step.tools).only(template.tools)
        case = (name, *(tools.tools if tools else ()))
        if name in within or len(within) >= DEEPEST:
            yield f"Templates run each other in a circle, or too deep: {' -> '.join([*within, name])}."
        elif case not in seen:
            seen.add(case)
            yield from (f"In {name!r}: {fault.message}" for fault in given_tool_faults(template.steps, tools))
            for inner in template.steps:
                yield from problems(inner, (*within, name), tools)

    return [
        Fault("bad_template", step.id, f"Step {step.id!r} cannot run its template. {problem}")
        for step in steps
        for problem in problems(step, (), toolbox)
    ]
