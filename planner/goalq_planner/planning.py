"""A goal becomes a plan."""

from functools import partial

from goalq.model.calls import Ask, Message
from goalq.plan import Plan
from goalq.tools.toolbox import Toolbox
from goalq_planner.asking import Question, Unusable, settle
from goalq_planner.brief import Brief
from goalq_planner.catalogue import catalogue
from goalq_planner.checks import check_plan
from goalq_planner.prompting import (
    about_goal,
    conversation,
    effects_so_far,
    examples,
    instructions,
    recalled,
    shape,
)
from goalq_planner.reply_schemas import plan_schema
from goalq_planner.written_plans import read_plan


def make_plan(brief: Brief, ask: Ask) -> Plan:
    """A checked plan: one call, and at most two more to correct its faults."""
    return settle(plan_question(brief), ask)


def plan_question(brief: Brief) -> Question[Plan]:
    """A strategy can replace this question's prompt, schema or reader, and settle the result."""
    return Question(
        role="planner",
        wanted="plan",
        prompt=partial(_prompt, brief),
        read=partial(_checked, brief.toolbox),
        error_code="invalid_plan",
        schema=plan_schema(brief.toolbox),
    )


def _prompt(brief: Brief, room: int) -> list[Message]:
    return conversation(
        [instructions("planner"), instructions("steps")],
        [
            catalogue(brief.toolbox, room),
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
        raise Unusable(*(fault.message for fault in faults))
    return plan
