"""Corrects the references in a model's steps where their meaning is plain, and sends back the rest."""

import json
import re
from collections import ChainMap
from collections.abc import Mapping, Sequence
from typing import Any

from goalq.plan import Step, StoredStep
from goalq.plan.references import ITEM, REFERENCE, is_literal, is_reference, split_reference
from goalq.serialization.json_codec import as_text
from goalq_planner.checks.results import NoSuchField, ResultShapes, Schema, reference_faults, without_null
from goalq_planner.parsing.placeholders import check_arguments_are_values, without_placeholders
from goalq_planner.prompting.goal_context import GoalContext
from goalq_planner.prompting.plain_schema import plain
from goalq_planner.prompting.structured_output import InvalidReply

_SCALARS = ("string", "number", "integer", "boolean")
_CONSTANT = re.compile(r"true|false|-?(?:0|[1-9][0-9]{0,17})\.[0-9]{1,18}")
_WRAPPERS = ("result", "output", "response")


def with_sound_references(
    steps: Sequence[Step], goal_context: GoalContext, known: Mapping[str, Step] | None = None
) -> list[Step]:
    """Return the steps with their references corrected. Raises InvalidReply for those that cannot be.

    `known` holds the steps that the plan already has.
    """
    earlier, written = dict(known or {}), {step.id: step for step in steps}
    shapes = ResultShapes(earlier | written, goal_context.toolbox)
    # What a stored step holds has been checked already, or was written by a person.
    stored = {name: _work(step) for name, step in earlier.items() if isinstance(step, StoredStep)}
    restated = {step.id for step in steps if stored.get(step.id) == _work(step)}
    given = goal_context.given_text + as_text(list(stored.values()))
    # A reply with no `asks` comes from a script, whose calls must stay exactly as it wrote them.
    by_type = any(step.serves for step in shapes.steps.values())
    corrected: list[Step] = []
    faults: list[str] = []
    for step in steps:
        earlier.pop(step.id, None)
        try:
            awaited = {name: written[name] for name in step.depends_on if name in written}
            step = without_placeholders(step, ChainMap(earlier, awaited), shapes.has_field, given)
            tool = goal_context.toolbox.tools.get(step.tool or "")
            if tool and by_type and step.id not in restated:
                step = _Arguments(step, shapes).step_for(plain(tool.parameters))
                check_arguments_are_values(step, shapes.steps, goal_context.toolbox.tools, given)
        except InvalidReply as invalid:
            faults += invalid.faults
        corrected.append(step)
        earlier[step.id] = step
    changed = [step for step in corrected if step.id not in restated]
    if faults := faults + [fault.message for fault in reference_faults(changed, shapes)]:
        raise InvalidReply(*faults)
    return corrected


def _work(step: Step) -> list[Any]:
    return [step.task, step.tool, step.args, step.for_each, step.when]


class _Arguments:
    """Fits the references in one step's arguments to the types of its tool's parameters."""

    def __init__(self, step: Step, shapes: ResultShapes) -> None:
        self._step, self._shapes = step, shapes
        self._copied_from: list[str] = []

    def step_for(self, parameters: Schema) -> Step:
        step = self._step.model_copy(update={"args": self._fitted(self._step.args, parameters, "")})
        if not self._copied_from:
            return step
        return step.model_copy(update={"depends_on": [*dict.fromkeys(step.depends_on + self._copied_from)]})

    def _fitted(self, value: Any, wanted: Schema, parameter: str) -> Any:
        wanted = without_null(wanted)
        if isinstance(value, dict):
            fields = wanted.get("properties", {})
            return {key: self._fitted(part, fields.get(key, {}), key) for key, part in value.items()}
        if isinstance(value, list):
            return [self._fitted(part, wanted.get("items", {}), parameter) for part in value]
        if not isinstance(value, str):
            return value
        if is_reference(value):
            return self._whole(value[2:-1], wanted, parameter)
        return REFERENCE.sub(self._in_text, value)

    def _in_text(self, match: re.Match[str]) -> str:
        if (argument := self._argument(match[1])) is not None:
            return as_text(argument)
        name, shape = self._found(match[1])
        fields = list(shape.get("properties", ()))
        return f"${{{name}.{fields[0]}}}" if len(fields) == 1 else f"${{{name}}}"

    def _whole(self, written: str, wanted: Schema, parameter: str) -> Any:
        if (argument := self._argument(written)) is not None:
            return argument
        if _CONSTANT.fullmatch(written) and split_reference(written, ())[0] not in self._shapes.steps:
            return json.loads(written)
        name, shape = self._found(written)
        kind, fields = wanted.get("type"), list(shape.get("properties", ()))
        if kind == "array" and (shape.get("type") in _SCALARS[1:] or _is_one_item(shape, wanted)):
            return [f"${{{name}}}"]
        if shape.get("type") == "array" and kind in _SCALARS:
            as_words = f', or put the list in a text, as in "Items: ${{{name}}}"' if kind == "string" else ""
            raise InvalidReply(
                f"Step {self._step.id!r} passes the list ${{{name}}} as {parameter!r}, which takes one "
                f'value. Name one item, as in "${{{name}.0}}"{as_words}.'
            )
        if not fields or (kind not in (*_SCALARS, "array") and "enum" not in wanted):
            return f"${{{name}}}"
        if len(fields) == 1 or parameter in fields:
            return self._whole(f"{name}.{parameter if parameter in fields else fields[0]}", wanted, parameter)
        raise InvalidReply(
            f"Step {self._step.id!r} passes the whole of ${{{name}}} as {parameter!r}. "
            f'Name one field, as in "${{{name}.{fields[0]}}}". The fields are: {", ".join(fields)}.'
        )

    def _argument(self, name: str) -> Any:
        """Return the argument that `a.key` names, if step `a` was given a `key` and returns none."""
        head, keys = split_reference(name, self._shapes.steps)
        source = self._shapes.steps.get(head)
        if source is None or source.for_each is not None or head == self._step.id or len(keys) != 1:
            return None
        try:
            self._shapes.of_reference(name)
        except NoSuchField:
            if (value := source.args.get(keys[0])) is not None and is_literal(value):
                self._copied_from.append(head)
                return value
        return None

    def _found(self, name: str) -> tuple[str, Schema]:
        """Return the reference, less a `.result` that is no real field, and the schema of its value."""
        head, keys = split_reference(name, self._shapes.steps)
        if head == ITEM and self._step.for_each is not None:
            return name, {}
        try:
            shape = self._shapes.of_reference(name)
            is_text = self._shapes.of_step(head).get("type") == "string" or self._is_task(head)
        except NoSuchField:
            shape, is_text = {}, True
        if is_text and keys and keys[0] in _WRAPPERS and not self._shapes.has_field(head, keys[0]):
            return self._found(".".join([head, *keys[1:]]))
        return name, shape

    def _is_task(self, step_id: str) -> bool:
        step = self._shapes.steps.get(step_id)
        return step is not None and step.task is not None and step.output_schema is None


def _is_one_item(shape: Schema, wanted: Schema) -> bool:
    """Whether the value has the type of the wanted list's items."""
    item = wanted.get("items", {})
    if not shape.get("type") or shape["type"] != item.get("type"):
        return False
    if shape["type"] == "array":
        return shape["items"].get("type") in _SCALARS
    # An object that only holds the list is not one of its items.
    fields = shape.get("properties", {})
    holds_list = len(fields) == 1 and all(without_null(f).get("type") == "array" for f in fields.values())
    return not holds_list or fields.keys() <= item.get("properties", {}).keys()
