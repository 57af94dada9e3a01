"""A goal's first plan, by its strategy."""

from dataclasses import replace

from goalq.errors import JobFailed
from goalq.goal.spec import GoalSpec
from goalq.model.calls import ModelCall
from goalq.plan import Plan, Step, StrategyOptions
from goalq_planner.checks.tools import option_problems
from goalq_planner.planning.request import plan_request
from goalq_planner.planning.whole_goal import REACT, WHOLE_GOAL
from goalq_planner.prompting.goal_context import GoalContext
from goalq_planner.prompting.structured_output import ask_until_valid
from goalq_planner.strategies.planner_options import DEPTH, WIDTH, PlannerOptions, extras_for
from goalq_planner.strategies.registry import definitions


def first_plan(
    brief: GoalContext,
    ask: ModelCall,
    options: StrategyOptions | None = None,
    calls_left: int | None = None,
    spec: GoalSpec | None = None,
) -> Plan:
    """Return the plan that a goal starts with. `calls_left` is about how many model calls its budgets cover.

    If the planner writes no usable plan, `auto` takes the goal on as one ReAct loop.
    """
    name, options = brief.strategy, options or StrategyOptions()
    for _, problem in option_problems(options, brief.toolbox):
        raise JobFailed("bad_strategy", f"The goal {problem}")
    definition = definitions()[name]
    if definition.uses_planner:
        try:
            return _planned(brief, ask, options, calls_left, spec)
        except JobFailed as failure:
            if (name, failure.code) != ("auto", "invalid_plan"):
                raise
    if definition.turn is None:
        return Plan(steps=[Step(id=REACT, task=WHOLE_GOAL)])
    return Plan(steps=[Step(id=name, task=WHOLE_GOAL, strategy=name, output_schema=brief.output_schema)])


def _planned(
    brief: GoalContext,
    ask: ModelCall,
    options: StrategyOptions,
    calls_left: int | None,
    spec: GoalSpec | None,
) -> Plan:
    name = brief.strategy
    coarse = name != "plan" and (options.depth or DEPTH) > 1
    width = options.width or (WIDTH if name == "hierarchical" else None)
    marks = PlannerOptions(name, coarse, calls_left, width, extras_for(spec) if spec else ())
    question = marks.offered_in(plan_request(brief))

    def read(content: str) -> Plan:
        return Plan(steps=marks.kept_in(question.read(content).steps))

    return ask_until_valid(replace(question, read=read), ask)
