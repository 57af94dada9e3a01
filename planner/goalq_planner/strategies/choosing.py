"""From a strategy's name to a goal's first plan, and to the function that takes a step's turns."""

from dataclasses import replace

from goalq.errors import JobFailed
from goalq.model.calls import Ask
from goalq.plan import Plan, Step, StoredStep, StrategyOptions
from goalq.spec import GoalSpec
from goalq_planner.asking import settle
from goalq_planner.brief import Brief
from goalq_planner.planning import plan_question
from goalq_planner.strategies.expand import expand
from goalq_planner.strategies.for_each import for_each
from goalq_planner.strategies.marks import DEPTH, WIDTH, Marks, extras_for
from goalq_planner.strategies.progressive import progressive
from goalq_planner.strategies.reflect import reflect
from goalq_planner.strategies.tree import tree
from goalq_planner.strategies.turn import Strategy
from goalq_planner.tool_rules import option_problems

WHOLE_GOAL = "Achieve the goal, and reply with the answer."

_STRATEGIES: dict[str, Strategy] = {
    "plan": expand,
    "hierarchical": expand,
    "progressive": progressive,
    "reflect": reflect,
    "tree": tree,
}


def strategy_of(step: StoredStep) -> Strategy | None:
    """None for a step that is one tool call or one ReAct loop."""
    if step.for_each is not None:
        return for_each
    return _STRATEGIES.get(step.strategy or "", expand if step.expand else None)


def first_plan(
    brief: Brief,
    ask: Ask,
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
    marks = Marks(name, coarse, calls_left, width, extras_for(spec) if spec else ())
    question = marks.offered_in(plan_question(brief))

    def read(content: str) -> Plan:
        return Plan(steps=marks.kept_in(question.read(content).steps))

    return settle(replace(question, read=read), ask)
