"""From a strategy's name to a goal's first plan, and to the function that takes a step's turns."""

from dataclasses import replace

from goalq.errors import JobFailed
from goalq.goal.spec import GoalSpec
from goalq.model.calls import ModelCall
from goalq.plan import Plan, Step, StoredStep, StrategyOptions
from goalq_planner.checks.tools import option_problems
from goalq_planner.planning.request import plan_request
from goalq_planner.prompting.goal_context import GoalContext
from goalq_planner.prompting.structured_output import ask_until_valid
from goalq_planner.strategies.base import StrategyFunction
from goalq_planner.strategies.for_each import for_each
from goalq_planner.strategies.hierarchical import expand
from goalq_planner.strategies.planner_options import DEPTH, WIDTH, PlannerOptions, extras_for
from goalq_planner.strategies.progressive import progressive
from goalq_planner.strategies.reflect import reflect
from goalq_planner.strategies.tree.search import tree

WHOLE_GOAL = "Achieve the goal, and reply with the answer."

_STRATEGIES: dict[str, StrategyFunction] = {
    "plan": expand,
    "hierarchical": expand,
    "progressive": progressive,
    "reflect": reflect,
    "tree": tree,
}


def strategy_of(step: StoredStep) -> StrategyFunction | None:
    """None for a step that is one tool call or one ReAct loop."""
    if step.for_each is not None:
        return for_each
    return _STRATEGIES.get(step.strategy or "", expand if step.expand else None)


def first_plan(
    brief: GoalContext,
    ask: ModelCall,
    options: StrategyOptions | None = None,
    calls_left: int | None = None,
    spec: GoalSpec | None = None,
) -> Plan:
    """`calls_left` is about how many model calls the goal's budgets cover, if it has any."""
    name, options = brief.strategy, options or StrategyOptions()
    for _, problem in option_problems(options, brief.toolbox):
        raise JobFailed("bad_strategy", f"The goal {problem}")
    if name == "react":
        return Plan(steps=[Step(id=name, task=WHOLE_GOAL)])
    if name in ("progressive", "reflect", "tree"):
        return Plan(steps=[Step(id=name, task=WHOLE_GOAL, strategy=name, output_schema=brief.output_schema)])
    coarse = name != "plan" and (options.depth or DEPTH) > 1
    width = options.width or (WIDTH if name == "hierarchical" else None)
    marks = PlannerOptions(name, coarse, calls_left, width, extras_for(spec) if spec else ())
    question = marks.offered_in(plan_request(brief))

    def read(content: str) -> Plan:
        return Plan(steps=marks.kept_in(question.read(content).steps))

    return ask_until_valid(replace(question, read=read), ask)
