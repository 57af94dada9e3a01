"""A goal becomes a plan."""

from functools import partial

from goalq.model.calls import ChatMessage
from goalq.tools.toolbox import Toolbox
from goalq_planner.parsing.plans import Written, read_plan
from goalq_planner.planning.tool_search import likely_tools
from goalq_planner.prompting.goal_context import GoalContext
from goalq_planner.prompting.reply_schemas import offers_code, plan_schema
from goalq_planner.prompting.sections import (
    END_OF_SHARED,
    about_goal,
    conversation,
    effects_so_far,
    examples,
    instructions,
    recalled,
    shape,
)
from goalq_planner.prompting.structured_output import StructuredRequest
from goalq_planner.prompting.tool_list import tool_list


def plan_request(goal_context: GoalContext, task: str = "") -> StructuredRequest[Written]:
    """Build the planner's request for a goal, or for one `task` of it."""
    shown = likely_tools(goal_context.toolbox, f"{task}\n{goal_context.topic}")
    return StructuredRequest(
        role="planner",
        wanted="plan",
        prompt=partial(_prompt, goal_context, shown, task),
        read=partial(read_plan, toolbox=goal_context.toolbox),
        error_code="invalid_plan",
        schema=plan_schema(shown, all_shown=shown is goal_context.toolbox),
    )


def _prompt(goal_context: GoalContext, shown: Toolbox, task: str, max_chars: int) -> list[ChatMessage]:
    return conversation(
        [instructions("planner"), instructions("steps"), instructions("code") * offers_code(shown)],
        [
            tool_list(shown, max_chars, len(goal_context.toolbox.tools)),
            END_OF_SHARED,
            recalled(goal_context, max_chars, "lesson", "plan"),
            *about_goal(goal_context, max_chars),
            effects_so_far(goal_context.effects, max_chars),
            shape("The answer will be put in this shape", goal_context.output_schema, max_chars // 4),
            "" if task else instructions("reminder"),
        ],
        examples("planner_examples"),
    )
