"""A goal becomes a plan."""

from functools import partial

from goalq.model.calls import Message
from goalq.plan import Plan
from goalq.tools.toolbox import Toolbox
from goalq_planner.checks.plans import check_plan
from goalq_planner.parsing.plans import read_plan
from goalq_planner.parsing.references import with_sound_references
from goalq_planner.planning.tool_search import likely_tools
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
from goalq_planner.prompting.structured_output import InvalidReply, StructuredRequest
from goalq_planner.prompting.tool_list import tool_list


def plan_request(brief: GoalContext, task: str = "") -> StructuredRequest[Plan]:
    """Build the planner's request for a goal, or for one `task` of it."""
    shown = likely_tools(brief.toolbox, f"{task}\n{brief.topic}")
    return StructuredRequest(
        role="planner",
        wanted="plan",
        prompt=partial(_prompt, brief, shown),
        read=partial(_checked, brief),
        error_code="invalid_plan",
        schema=plan_schema(shown, all_shown=shown is brief.toolbox),
    )


def _prompt(brief: GoalContext, shown: Toolbox, room: int) -> list[Message]:
    return conversation(
        [instructions("planner"), instructions("steps")],
        [
            tool_list(shown, room, len(brief.toolbox.tools)),
            recalled(brief, room, "lesson", "plan"),
            *about_goal(brief, room),
            effects_so_far(brief.effects, room),
            shape("The answer will be put in this shape", brief.output_schema, room // 4),
        ],
        examples("planner_examples"),
    )


def _checked(brief: GoalContext, content: str) -> Plan:
    plan = Plan(steps=with_sound_references(read_plan(content, brief.toolbox).steps, brief))
    if faults := check_plan(plan, brief.toolbox):
        raise InvalidReply(*(fault.message for fault in faults))
    return plan
