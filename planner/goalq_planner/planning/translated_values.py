"""Puts the goal's own words back where a planner has translated an argument into English."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from goalq.model.calls import ModelCall, ModelRequest
from goalq.model.errors import ModelError
from goalq.plan import Plan, Step
from goalq.plan.references import is_literal, strings_in, with_strings
from goalq.serialization.json_codec import dumps
from goalq.tools.base import Tool
from goalq_planner.checks.tools import tool_faults
from goalq_planner.parsing.extract_json import BrokenJson, json_values
from goalq_planner.prompting.goal_context import GoalContext
from goalq_planner.prompting.sections import about_goal, conversation, examples, instructions, section
from goalq_planner.prompting.tool_list import tool_line
from goalq_planner.prompting.truncate import DEFAULT_CHARS

MOST_VALUES = 30

_NOT_LATIN = re.compile(r"[^\W\x00-\u024f]")
# Words alone. Codes such as `CNY`, `zh` and `A123` are no translations.
_ENGLISH = re.compile(r"(?=.*[a-z]{3})[A-Za-z][A-Za-z_ ,'&-]{0,200}")


def with_original_words(plan: Plan, goal_context: GoalContext, call_model: ModelCall) -> Plan:
    """Return the plan with the goal's words for its translated values, which takes a call if it has any.

    A value is replaced only by text that the goal holds, and that its tool accepts.
    """
    if not (_NOT_LATIN.search(goal_context.goal) and any(step.serves for step in plan.steps)):
        return plan
    tools = goal_context.toolbox.tools
    given = goal_context.given_text.casefold()
    suspects = {s.id: found for s in plan.steps if (found := _translated(s, tools.get(s.tool or ""), given))}
    values = list(dict.fromkeys(value for found in suspects.values() for value in found))[:MOST_VALUES]
    if not values:
        return plan
    used = {step.tool: tools[step.tool] for step in plan.steps if step.tool and step.id in suspects}
    originals = _originals(values, list(used.values()), goal_context, call_model)

    def restored(step: Step) -> Step:
        own = {value: originals.get(value, value) for value in suspects.get(step.id, ())}
        changed = step.model_copy(update={"args": with_strings(step.args, lambda text: own.get(text, text))})
        return changed if own and not tool_faults([changed], goal_context.toolbox) else step

    return Plan(steps=[restored(step) for step in plan.steps])


def _translated(step: Step, tool: Tool | None, given: str) -> list[str]:
    """Return the English values that come from nowhere. A tool described in English may well want them."""
    if tool is None or not _NOT_LATIN.search(tool.description):
        return []
    known = given + dumps([tool.description, tool.parameters]).casefold()
    return [
        text for text in strings_in(step.args) if _ENGLISH.fullmatch(text) and text.casefold() not in known
    ]


def _originals(
    values: Sequence[str], tools: Sequence[Tool], goal_context: GoalContext, call_model: ModelCall
) -> dict[str, str]:
    messages = conversation(
        [instructions("original_words")],
        [
            section("Tools", "\n".join(map(tool_line, tools))),
            *about_goal(goal_context, DEFAULT_CHARS),
            section("Values", dumps(values)),
        ],
        examples("original_words_examples"),
    )
    properties = {value: {"type": "string"} for value in values}
    schema = {"type": "object", "properties": properties, "required": values, "additionalProperties": False}
    request = ModelRequest("planner", messages, schema=schema, amends_plan=True)
    # The plan is valid as it is, so this call's failure must not fail the goal.
    with suppress(ModelError, BrokenJson):
        match json_values(call_model(request).content)[-1:]:
            case [dict(reply)]:
                return {value: words for value, words in reply.items() if _is_in(words, goal_context.goal)}
    return {}


def _is_in(words: Any, goal: str) -> bool:
    return isinstance(words, str) and bool(_NOT_LATIN.search(words)) and words in goal and is_literal(words)
