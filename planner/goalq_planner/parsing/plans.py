"""Finds the plan or the patch in a reply: bare, in a code fence, amid prose, or as a numbered list."""

import re
from collections.abc import Container, Mapping
from typing import Any

from goalq.errors import JobFailed
from goalq.plan import Patch, Plan, Step
from goalq.serialization.json_codec import as_text
from goalq.tools.toolbox import Toolbox
from goalq_planner.parsing.extract_json import BrokenJson, json_values
from goalq_planner.parsing.steps import plain_keys, read_ids, read_steps
from goalq_planner.prompting.structured_output import InvalidReply
from goalq_planner.prompting.truncate import clip, label

_LONGEST_ASK = 200
_LISTS = ("steps", "plan", "tasks", "subtasks", "sub_tasks", "步骤")
_PART = re.compile(r"(.{1,80}?)(?:[-_]|(?<!\d))\d{1,4}")
_ITEM = re.compile(
    r"[ \t]*+(?:#+ *|\*\*)?(?:step *|步骤 *|[(（])?(\d{1,4})(?:\.(?!\d)|[)）、．]|[:：](?!\d))(.*)",
    re.IGNORECASE,
)


def read_plan(content: str, toolbox: Toolbox) -> Plan:
    """Return the plan in a model's reply. Raises InvalidReply."""
    values = _values(content)
    listed = _numbered_list(content)
    # A list of strings is the plan only if it is all that the reply holds.
    sure = bool(listed) or len(values) > 1
    found = [steps for value in values if (steps := _steps_in(value, sure=sure)) is not None]
    if len(found) > 1 and all(_is_step(value) for value in values):
        found = [values]
    if not found and not listed:
        raise InvalidReply('The reply holds no plan; reply with JSON: {"steps":[...]}.')
    # A model that writes a draft puts the real one after it.
    written = found[-1] if found else listed
    if not written:
        raise InvalidReply("The plan has no steps; it needs at least one.")
    steps = read_steps(written, toolbox, in_order=True)
    asks = next((asks for value in reversed(values) if (asks := read_asks(value))), {})
    served = {ask_served_by(step.id, asks) for step in steps}
    if unserved := [name for name in asks if name not in served]:
        raise InvalidReply(
            *(f"No step has the id {name!r}, so nothing provides {asks[name]!r}." for name in unserved)
        )
    return Plan(steps=[serving(_without_stray_options(step), asks) for step in steps])


def _without_stray_options(step: Step) -> Step:
    """Told that `min_success` needs a `for_each`, a small model adds one instead of removing it."""
    is_stray = step.for_each is None and step.min_success is not None
    return step.model_copy(update={"min_success": None}) if is_stray else step


def read_asks(reply: Any) -> dict[str, str]:
    """Return the things that a planner's reply says the goal asks for, by the ids of their steps."""
    asks = reply.get("asks") if isinstance(reply, dict) else None
    if not isinstance(asks, dict):
        return {}
    return {name: label(as_text(thing), _LONGEST_ASK) or name for name, thing in asks.items()}


def ask_served_by(step_id: str, asks: Container[str]) -> str | None:
    """Return the entry of `asks` that a step serves: its own id, or `a` for the steps `a1` and `a_2`."""
    part = _PART.fullmatch(step_id)
    return next((name for name in (step_id, part and part[1]) if name and name in asks), None)


def serving(step: Step, asks: Mapping[str, str]) -> Step:
    """Return the step with `serves` set to the thing that it provides."""
    name = ask_served_by(step.id, asks)
    return step.model_copy(update={"serves": asks[name]}) if name else step


def read_patch(content: str, toolbox: Toolbox) -> Patch:
    """Return the patch in a model's reply. Raises InvalidReply, or JobFailed if the model gives up."""
    for value in reversed(_values(content)):
        fields = plain_keys(value) if isinstance(value, dict) else {}
        if isinstance(fields.get("patch"), dict):
            value = fields = plain_keys(fields["patch"])
        steps, remove = _steps_in(value, sure=True), read_ids(fields.get("remove"))
        if fields.get("give_up") and not steps:
            raise JobFailed("gave_up", _reason(fields))
        if not all(isinstance(name, str) for name in remove):
            raise InvalidReply('"remove" must be a list of step ids.')
        if steps is not None or remove:
            return Patch(steps=read_steps(steps or [], toolbox), remove=list(dict.fromkeys(remove)))
    raise InvalidReply('The reply holds no patch; reply with JSON: {"steps":[...],"remove":[...]}.')


def _reason(fields: dict[str, Any]) -> str:
    reason = (
        fields.get("reason", "The replanner gave up.") if fields["give_up"] is True else fields["give_up"]
    )
    return clip(as_text(reason), 2_000)


def _values(content: str) -> list[Any]:
    try:
        return json_values(content)
    except BrokenJson as error:
        raise InvalidReply(str(error)) from error


def _steps_in(value: Any, *, sure: bool) -> list[Any] | None:
    """Return the steps in a JSON value. With `sure`, ignore what could be stray JSON in prose."""
    if isinstance(value, list):
        objects = value and all(isinstance(item, dict) for item in value)
        sentences = value and all(isinstance(item, str) for item in value)
        return value if objects or (sentences and not sure) else None
    fields = plain_keys(value)
    inner = next((fields[key] for key in _LISTS if isinstance(fields.get(key), list | dict)), None)
    if isinstance(inner, dict):
        by_id = all(isinstance(step, dict) for step in inner.values())
        return (
            [{"id": name, **step} for name, step in inner.items()] if by_id else _steps_in(inner, sure=sure)
        )
    if inner is None and _is_step(value) and (not sure or "id" in fields):
        return [value]
    return inner


def _is_step(value: Any) -> bool:
    return isinstance(value, dict) and bool({"task", "tool"} & value.keys()) and "steps" not in value


def _numbered_list(content: str) -> list[str]:
    """Return the items 1, 2, 3 and so on, each with the indented or bulleted lines under it."""
    items: list[str] = []
    indent, inside = 0, False
    for line in content.splitlines():
        item, depth = _ITEM.fullmatch(line), len(line) - len(line.lstrip())
        if item and (int(item[1]) == 1 if not items else depth <= indent):
            items.append(item[2].replace("**", "").strip())
            indent, inside = depth, True
        elif inside and line.strip():
            inside = depth > indent or line.lstrip().startswith(("-", "*", "•")) or not items[-1]
            items[-1] = f"{items[-1]}\n{line.strip()}".strip() if inside else items[-1]
    return [item for item in items if item]
