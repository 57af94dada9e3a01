"""A goal becomes a plan."""

from collections.abc import Iterator, Sequence
from functools import partial

from goalq.model.calls import ChatMessage
from goalq.plan import Plan, Step
from goalq.serialization.json_codec import dumps
from goalq.tools.toolbox import Toolbox
from goalq_planner.checks.plans import check_plan
from goalq_planner.parsing.plans import read_plan
from goalq_planner.parsing.references import with_sound_references
from goalq_planner.planning.tool_search import likely_tools
from goalq_planner.planning.unasked_steps import without_unasked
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


def plan_request(goal_context: GoalContext, task: str = "") -> StructuredRequest[Plan]:
    """Build the planner's request for a goal, or for one `task` of it."""
    shown = likely_tools(goal_context.toolbox, f"{task}\n{goal_context.topic}")
    return StructuredRequest(
        role="planner",
        wanted="plan",
        prompt=partial(_prompt, goal_context, shown, task),
        read=partial(_checked, goal_context, task),
        error_code="invalid_plan",
        schema=plan_schema(shown, all_shown=shown is goal_context.toolbox),
    )


def _prompt(goal_context: GoalContext, shown: Toolbox, task: str, max_chars: int) -> list[ChatMessage]:
    return conversation(
        [instructions("planner"), instructions("steps")],
        [
            tool_list(shown, max_chars, len(goal_context.toolbox.tools)),
            recalled(goal_context, max_chars, "lesson", "plan"),
            *about_goal(goal_context, max_chars),
            effects_so_far(goal_context.effects, max_chars),
            shape("The answer will be put in this shape", goal_context.output_schema, max_chars // 4),
            # Its Chinese version made a small model split one request into several.
            "" if task or goal_context.is_chinese else instructions("reminder"),
        ],
        examples("planner_examples"),
    )


def _checked(goal_context: GoalContext, task: str, content: str) -> Plan:
    steps = with_sound_references(read_plan(content, goal_context.toolbox).steps, goal_context)
    plan = Plan(steps=steps if task else without_unasked(steps, goal_context))
    faults = [fault.message for fault in check_plan(plan, goal_context.toolbox)]
    if faults := faults or list(_repeats(plan.steps, goal_context.toolbox)):
        raise InvalidReply(*faults)
    return plan


def _repeats(steps: Sequence[Step], toolbox: Toolbox) -> Iterator[str]:
    """Find side effects that a plan makes again though the goal does not ask for that.

    Each would stop the goal for an approval. A reply with no `asks` does not say what the goal asks for.
    """
    if not any(step.serves for step in steps):
        return
    first: dict[str, str] = {}
    for step in steps:
        tool = toolbox.tools.get(step.tool or "")
        if tool and tool.effect == "unsafe":
            call = dumps([step.tool, step.args, step.for_each, step.when], sort_keys=True)
            if first.setdefault(call, step.id) != step.id and not step.serves:
                yield f"Step {step.id!r} repeats the side effect of step {first[call]!r}. Leave it out."
