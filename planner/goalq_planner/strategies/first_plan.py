"""Makes a goal's first plan, according to its strategy."""

from goalq.errors import InvalidPlan, JobFailed
from goalq.goal.spec import GoalSpec
from goalq.model.calls import ModelCall
from goalq.plan import Patch, Plan, Step, StrategyOptions
from goalq_planner.checks.plans import check_plan
from goalq_planner.checks.tools import option_problems
from goalq_planner.planning.corrections import checked
from goalq_planner.planning.request import plan_request
from goalq_planner.planning.whole_goal import REACT, WHOLE_GOAL
from goalq_planner.prompting.goal_context import GoalContext
from goalq_planner.prompting.structured_output import ask_until_valid
from goalq_planner.strategies.planner_options import DEPTH, WIDTH, PlannerOptions, extras_for
from goalq_planner.strategies.registry import definitions


def first_plan(
    goal_context: GoalContext,
    call_model: ModelCall,
    options: StrategyOptions | None = None,
    calls_left: int | None = None,
    spec: GoalSpec | None = None,
) -> Plan:
    """Return the plan that a goal starts with. `calls_left` is about how many model calls its budgets cover.

    If the planner writes no usable plan, `auto` takes the goal on as one ReAct loop.
    """
    name, options = goal_context.strategy, options or StrategyOptions()
    for _, problem in option_problems(options, goal_context.toolbox):
        raise JobFailed("bad_strategy", f"The goal {problem}")
    definition = definitions()[name]
    if definition.uses_planner:
        try:
            return _planned(goal_context, call_model, options, calls_left, spec)
        except JobFailed as failure:
            if (name, failure.code) != ("auto", "invalid_plan"):
                raise
    if definition.turn is None:
        return Plan(steps=[Step(id=REACT, task=WHOLE_GOAL)])
    return Plan(
        steps=[Step(id=name, task=WHOLE_GOAL, strategy=name, output_schema=goal_context.output_schema)]
    )


def _planned(
    goal_context: GoalContext,
    call_model: ModelCall,
    options: StrategyOptions,
    calls_left: int | None,
    spec: GoalSpec | None,
) -> Plan:
    name = goal_context.strategy
    can_expand = name != "plan" and (options.depth or DEPTH) > 1
    width = options.width or (WIDTH if name == "hierarchical" else None)
    planner_options = PlannerOptions(name, can_expand, calls_left, width, extras_for(spec) if spec else ())
    request = planner_options.offered_in(plan_request(goal_context))

    def accept(written: Patch) -> Plan:
        plan = Plan(steps=planner_options.kept_in(written.steps))
        if faults := check_plan(plan, goal_context.toolbox):
            raise InvalidPlan(faults)
        return plan

    return ask_until_valid(checked(request, goal_context, call_model, accept), call_model)
