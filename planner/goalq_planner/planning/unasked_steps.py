"""Drops a side effect that a planner made up after it had served all that the goal asks for."""

from collections.abc import Sequence

from goalq.plan import Step
from goalq.plan.graph import dependency_graph
from goalq.plan.references import strings_in
from goalq.serialization.json_codec import dumps
from goalq_planner.prompting.goal_context import GoalContext


def without_unasked(steps: Sequence[Step], goal_context: GoalContext) -> list[Step]:
    """Return the steps without the unsafe calls that nothing in the goal or in the plan accounts for.

    Such a call is not in `asks`, has a tool of its own, is linked to no other step, and has text in its
    arguments that the user never wrote. If the goal does want it, the answer's check finds it missing.
    """
    asked_tools = {step.tool for step in steps if step.serves}
    # Instructions, or an earlier goal of the conversation, can call for an action that this goal does not.
    if not asked_tools or goal_context.instructions or goal_context.follows:
        return list(steps)
    edges, given = dependency_graph(steps), goal_context.given_text.casefold()
    linked = {name for step_id, needs in edges.items() if needs for name in (step_id, *needs)}

    def is_made_up(step: Step) -> bool:
        tool = goal_context.toolbox.tools.get(step.tool or "")
        if tool is None or tool.effect != "unsafe" or step.tool in asked_tools or step.id in linked:
            return False
        known = given + dumps(tool.parameters).casefold()
        return any(text.casefold() not in known for text in strings_in(step.args))

    return [step for step in steps if not is_made_up(step)]
