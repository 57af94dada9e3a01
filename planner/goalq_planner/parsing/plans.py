"""Finds the plan or the patch in a reply: bare, in a code fence, amid prose, or as a numbered list."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from goalq.errors import JobFailed
from goalq.plan import Step
from goalq.plan.models import STEP_KINDS
from goalq.serialization.json_codec import as_text
from goalq.tools.toolbox import Toolbox
from goalq_planner.parsing.declines import NEEDS, Declined, raise_if_declined
from goalq_planner.parsing.extract_json import BrokenJson, json_values
from goalq_planner.parsing.steps import Draft, plain_keys, read_drafts, read_ids, validated
from goalq_planner.prompting.structured_output import InvalidReply
from goalq_planner.prompting.truncate import clip, label

_LONGEST_ASK = 200
_PLANNED_KINDS = set(STEP_KINDS) - {"template"}
_LISTS = ("steps", "plan", "tasks", "subtasks", "sub_tasks", "步骤")
_PART = re.compile(r"(.{1,80}?)(?:[-_]|(?<!\d))\d{1,4}")
_ITEM = re.compile(
    r"[ \t]*+(?:#+ *|\*\*)?(?:step *|步骤 *|[(（])?(\d{1,4})(?:\.(?!\d)|[)）、．]|[:：](?!\d))(.*)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Written:
    """A plan or a patch as a model wrote it."""

    drafts: list[Draft]
    asks: Mapping[str, str] = field(default_factory=dict)
    """What it says that the goal asks for, by id."""
    remove: list[str] | None = None
    """None in a plan."""
    needs: str | None = None
    """A `needs` that stands beside the steps, which may be a question or only a note."""

    @cached_property
    def steps(self) -> list[Step]:
        """Its steps, each with the text of the asks that it serves. Raises InvalidReply."""
        return validated(
            [
                draft | {"serves": text} if (text := self._serves(draft)) is not None else draft
                for draft in self.drafts
            ]
        )

    def unserved(self) -> dict[str, str]:
        """Return the asks that no step serves."""
        served = {name for draft in self.drafts for name in self._served_by(draft)}
        return {name: ask for name, ask in self.asks.items() if name not in served}

    def serving(self, asks: Collection[str]) -> "Written":
        """Return the plan with these asks given to the steps that serve none, or else to all."""
        names = [name for name, ask in self.unserved().items() if ask in asks]
        all_serve = all(map(self._served_by, self.drafts))
        drafts = [
            draft | {"serves": [*own, *names]} if all_serve or not own else draft
            for draft in self.drafts
            for own in [self._served_by(draft)]
        ]
        return replace(self, drafts=drafts)

    def patched(self, patch: "Written") -> "Written":
        """Return it with the patch's steps in place of those with the same ids, and without those removed."""
        drafts = {step.id: draft for step, draft in zip(self.steps, self.drafts, strict=True)}
        removed = [name for name in patch.remove or () if name not in drafts]
        kept = {name: draft for name, draft in drafts.items() if name not in (patch.remove or ())}
        for step, draft in zip(patch.steps, patch.drafts, strict=True):
            served = self._served_by(drafts.get(step.id, draft))
            kept[step.id] = {"serves": served} | draft if self.asks else draft
        remove = None if self.remove is None else list(dict.fromkeys(self.remove + removed))
        return replace(self, drafts=list(kept.values()), remove=remove)

    def text(self) -> str:
        """Return it as JSON, with a step to a line."""
        asks = f'"asks": {_json(self.asks)},\n' if self.asks else ""
        steps = ",\n".join(map(_json, self.drafts))
        remove = "" if self.remove is None else f', "remove": {_json(self.remove)}'
        return f'{{{asks}"steps": [\n{steps}\n]{remove}}}'

    def _served_by(self, draft: Draft) -> list[str]:
        """The asks that a step names in `serves`, and that of its id: `a` for `a`, `a1` and `a_2`."""
        own = as_text(draft["id"])
        if own not in self.asks and (part := _PART.fullmatch(own)):
            own = part[1]
        names = [own, *map(as_text, read_ids(draft.get("serves")))]
        return [name for name in dict.fromkeys(names) if name in self.asks]

    def _serves(self, draft: Draft) -> str | None:
        asks = [self.asks[name] for name in self._served_by(draft)]
        return (
            "\n".join(asks or map(as_text, read_ids(draft["serves"]))) if asks or "serves" in draft else None
        )


def read_plan(content: str, toolbox: Toolbox) -> Written:
    """Return the plan in a model's reply. Raises InvalidReply, or Declined."""
    values = _values(content)
    needs = _needs_beside_steps(values[-1] if values else None)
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
    asks = next((asks for value in reversed(values) if (asks := read_asks(value))), {})
    return Written(read_drafts(written, toolbox, in_order=True), asks, needs=needs)


def read_asks(reply: Any) -> dict[str, str]:
    """Return the things that a planner's reply says the goal asks for, by their ids."""
    asks = reply.get("asks") if isinstance(reply, dict) else None
    if not isinstance(asks, dict):
        return {}
    return {name: label(as_text(thing), _LONGEST_ASK) or name for name, thing in asks.items()}


def read_patch(content: str, toolbox: Toolbox) -> Written:
    """Return the replanner's patch. Raises InvalidReply, or JobFailed if it gives up."""
    if (patch := _patch_in(content, toolbox)) is None:
        raise InvalidReply('The reply holds no patch; reply with JSON: {"steps":[...],"remove":[...]}.')
    return replace(patch, asks={}, remove=patch.remove or [])


def read_correction(content: str, toolbox: Toolbox) -> Written:
    """Return the patch with which a model answers faults or doubts. A reply without one changes nothing."""
    return _patch_in(content, toolbox) or Written([])


def _patch_in(content: str, toolbox: Toolbox) -> Written | None:
    for value in reversed(_values(content)):
        needs = _needs_beside_steps(value)
        fields = plain_keys(value) if isinstance(value, dict) else {}
        if isinstance(fields.get("patch"), dict):
            value = fields = plain_keys(fields["patch"])
        steps, remove = _steps_in(value, sure=True), read_ids(fields.get("remove"))
        if fields.get("give_up") and not steps:
            raise JobFailed("gave_up", _reason(fields))
        if not all(isinstance(name, str) for name in remove):
            raise InvalidReply('"remove" must be a list of step ids.')
        if steps is not None or remove:
            removed = list(dict.fromkeys(remove)) if "remove" in fields else None
            return Written(read_drafts(steps or [], toolbox), read_asks(value), removed, needs)
    return None


def _needs_beside_steps(reply: Any) -> str | None:
    """Raise Declined, except for a `needs` with steps and no `asks`: goalq 0.1's plans open with one."""
    try:
        raise_if_declined(reply)
    except Declined as declined:
        if declined.code != NEEDS or not reply.get("steps") or "asks" in reply:
            raise
        return declined.message
    return None


def _json(value: Any) -> str:
    """With spaces, as in the examples: small models lose their place in compact JSON."""
    return json.dumps(value, ensure_ascii=False)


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
    return isinstance(value, dict) and not value.keys().isdisjoint(_PLANNED_KINDS) and "steps" not in value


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
