"""Reads steps as models write them, under whatever key names, into `Step`."""

import re
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from pydantic import ValidationError

from goalq.errors import LimitExceeded
from goalq.limits import check_step_count
from goalq.plan import Step
from goalq.plan.models import STEP_KINDS
from goalq.serialization.json_codec import as_text
from goalq.tools.toolbox import Toolbox
from goalq_planner.parsing.declines import NO_VALUE
from goalq_planner.prompting.structured_output import InvalidReply

_OTHER_NAMES = {
    "id": ("step_id", "task_id", "step_number", "number", "step", "name"),
    "task": ("description", "instruction", "instructions", "action", "goal", "title", "step", "name"),
    "tool": ("tool_name", "function"),
    "args": ("arguments", "parameters", "params", "tool_args", "tool_input", "input", "inputs"),
    "depends_on": ("dependencies", "dependency", "depends", "deps", "dep", "after", "requires"),
}

Draft = dict[str, Any]
"""A step as a model wrote it, before it is validated."""


def read_drafts(written: list[Any], toolbox: Toolbox, *, in_order: bool = False) -> list[Draft]:
    """Return a reply's steps with their keys under our names. Raises InvalidReply.

    With `in_order`, the steps of a list that has no ids and no dependencies run in sequence.
    """
    try:
        check_step_count(len(written))
    except LimitExceeded as error:
        raise InvalidReply(str(error)) from error
    drafts = [_draft(item, number, toolbox) for number, item in enumerate(written, 1)]
    if in_order and _only_listed(written, drafts):
        for before, draft in pairwise(drafts):
            draft["depends_on"] = [before["id"]]
    return drafts


def unknown_keys(draft: Draft) -> Draft:
    """Return the keys of a draft that are no field of a step, with their values."""
    return {key: value for key, value in draft.items() if key not in Step.model_fields}


def read_ids(written: Any) -> Any:
    """Convert one id or several, even numbers, to a list of strings. Other values fail validation later."""
    items = written if isinstance(written, list) else [written]
    return [_id(item) for item in items if item not in (None, "")]


def plain_keys(written: Mapping[str, Any]) -> dict[str, Any]:
    """Put keys in snake case (`dependsOn`, `Depends On`), and drop nulls and empty strings."""
    return {
        re.sub(r"(?<=[a-z])(?=[A-Z])|[ -]", "_", key).lower(): value
        for key, value in written.items()
        if value is not None and value != ""
    }


def _draft(item: Any, number: int, toolbox: Toolbox) -> dict[str, Any]:
    if isinstance(item, str):
        return {"id": str(number), "task": item}
    if not isinstance(item, dict):
        raise InvalidReply(f"Step {number} must be an object with an id and a task or a tool.")
    written = plain_keys(item)
    draft = dict(written)
    for name, others in _OTHER_NAMES.items():
        for key in (key for key in others if key in written and _suits(name, key, written[key])):
            draft.pop(key, None)
            draft.setdefault(name, written[key])
    draft["id"] = _id(draft.get("id", number))
    for name in {"depends_on", "soft_depends_on", "tools"} & draft.keys():
        draft[name] = read_ids(draft[name])
    if isinstance(draft.get("when"), bool):
        draft["when"] = as_text(draft["when"])
    if "for_each" not in draft:  # Alone it means nothing.
        draft.pop("min_success", None)
    return _of_one_kind(draft, toolbox)


def _suits(name: str, key: str, value: Any) -> bool:
    """Whether a key of a vague name holds the field `name`: `step` may be a number or a sentence."""
    if name == "id":
        return key not in ("step", "name") or len(as_text(value).split()) == 1
    return isinstance(value, {"task": str, "tool": str, "args": dict}.get(name, object))


def _of_one_kind(draft: dict[str, Any], toolbox: Toolbox) -> dict[str, Any]:
    for name, known in (("tool", toolbox.tools), ("agent", toolbox.agents)):
        if isinstance(draft.get(name), str) and draft[name].lower() in NO_VALUE and draft[name] not in known:
            del draft[name]
    # A planner is shown no templates, so beside other work this is its own note.
    if sum(kind in draft for kind in STEP_KINDS) > 1:
        draft.pop("template", None)
    if "code" in draft and "tool" not in draft:  # The task only describes it.
        draft.pop("task", None)
    if "task" in draft and "tool" in draft:
        # With its arguments, the task only describes the call. Without them, the tool is only a hint.
        tool = toolbox.tools.get(as_text(draft["tool"]))
        callable_now = draft.get("args") or (tool and not tool.parameters.get("required"))
        del draft["task" if callable_now else "tool"]
    if "tool" in draft:
        draft.pop("tools", None)
    return draft


def _id(value: Any) -> Any:
    if isinstance(value, str):
        return re.sub(r"\A\$\{(.+)\}\Z", r"\1", value.strip())
    return str(value) if type(value) in (int, float) else value


def _only_listed(written: list[Any], drafts: list[dict[str, Any]]) -> bool:
    in_our_form = any(isinstance(item, dict) and "id" in item for item in written)
    ordered = any({"depends_on", "soft_depends_on"} & draft.keys() for draft in drafts)
    return not (in_our_form or ordered or "${" in as_text(drafts))


def validated(drafts: list[Draft]) -> list[Step]:
    """Convert drafts to steps, without their unknown keys. Raises InvalidReply."""
    steps, faults = [], []
    for draft in drafts:
        try:
            steps.append(Step.model_validate({key: draft[key] for key in Step.model_fields if key in draft}))
        except ValidationError as error:
            faults += [
                f"Step {draft['id']!r}, {found['loc'][0]}: {found['msg']}." for found in error.errors()
            ]
    if faults:
        raise InvalidReply(*faults)
    return steps
