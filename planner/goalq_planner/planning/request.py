"""A goal becomes a plan."""

from functools import partial

from goalq.model.calls import Message, ModelCall
from goalq.plan import Plan
from goalq.tools.toolbox import Toolbox
from goalq_planner.checks.plans import check_plan
from goalq_planner.parsing.plans import read_plan
from goalq_planner.prompting.goal_context import GoalContext
from goalq_planner.prompting.reply_schemas import plan_schema
from goalq_planner.prompting.sections import (
    about_goal,
    conversation,
    effects_so_far,
    examples,
    instructions,
    recalled,
    shape,
)
from goalq_planner.prompting.structured_output import InvalidReply, StructuredRequest, ask_until_valid
from goalq_planner.prompting.tool_list import tool_list


def make_plan(brief: GoalContext, ask: ModelCall) -> Plan:
    """A checked plan: one call, and at most two more to correct its faults."""
    return ask_until_valid(plan_request(brief), ask)


def plan_request(brief: GoalContext) -> StructuredRequest[Plan]:
    """A strategy can replace this question's prompt, schema or reader, and settle the result."""
    return StructuredRequest(
        role="planner",
        wanted="plan",
        prompt=partial(_prompt, brief),
        read=partial(_checked, brief.toolbox),
        error_code="invalid_plan",
        schema=plan_schema(brief.toolbox),
    )


def _prompt(brief: GoalContext, room: int) -> list[Message]:
    return conversation(
        [instructions("planner"), instructions("steps")],
        [
            tool_list(brief.toolbox, room),
            recalled(brief, room, "lesson", "plan"),
            *about_goal(brief, room),
            effects_so_far(brief.effects, room),
            shape("The answer will be put in this shape", brief.output_schema, room // 4),
        ],
        examples("planner_examples"),
    )


def _checked(toolbox: Toolbox, content: str) -> Plan:
    plan = read_plan(content, toolbox)
    if faults := check_plan(plan, toolbox):
        raise InvalidReply(*(fault.message for fault in faults))
    return plan
