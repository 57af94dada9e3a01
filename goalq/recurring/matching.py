"""Which goals may match a template, and the plan that a match gives them."""

from goalq.errors import InvalidInput
from goalq.goal.spec import GoalSpec
from goalq.plan import Plan
from goalq.template.models import Template
from goalq.template.render import fill, with_rules
from goalq.template.wordings import Match


def is_only_text(spec: GoalSpec) -> bool:
    """Whether a goal wants an ordinary plan, and has nothing that could change its text's meaning."""
    beside = spec.plan or spec.template or spec.files or spec.follows or spec.untrusted_input
    return spec.strategy == "auto" and not beside and spec.context in (None, "", {}, [])


def keeps_to(template: Template, instructions: str | None) -> bool:
    """Whether a template was written for a goal's instructions. No tool step could read any others."""
    return (instructions or "").split() in ([], (template.instructions or "").split())


def plan_for(match: Match, spec: GoalSpec) -> Plan | None:
    """Return the filled-in template, or None if it does not suit the goal."""
    template = match.template
    if not keeps_to(template, spec.instructions):
        return None
    try:
        plan = fill(template, match.params)
    except InvalidInput:
        return None
    tools = template.tools and [name for name in template.tools if spec.tools is None or name in spec.tools]
    steps = with_rules(plan, None if spec.instructions else template.instructions, tools).steps
    if not any(step.task for step in steps):  # With `serves`, a model would write the answer.
        steps = [step.model_copy(update={"serves": None}) for step in steps]
    return Plan(steps=steps)
