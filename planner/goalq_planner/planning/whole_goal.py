"""The step that takes on a whole goal as one ReAct loop."""

from goalq.plan import Step

WHOLE_GOAL = "Achieve the goal, and reply with the answer."
REACT = "react"


def is_whole_goal(step: Step) -> bool:
    """Whether the step's result is the goal's answer."""
    return step.task is not None and step.task.startswith(WHOLE_GOAL)
