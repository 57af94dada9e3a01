"""Checks references against the shapes of the results that tools declare."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from goalq.errors import Fault
from goalq.plan import Step
from goalq.plan.references import ITEM, names_in, split_reference
from goalq.suggestions import Suggester
from goalq.tools.toolbox import Toolbox
from goalq_planner.prompting.plain_schema import plain

Schema = dict[str, Any]

_NO_FIELDS = ("number", "integer", "boolean")


@dataclass(frozen=True)
class NoSuchField(Exception):
    """A reference's `key` is not in the `parent` schema."""

    key: str
    parent: Schema


class ResultShapes:
    """The schemas of some steps' results. An empty schema means that the shape is unknown."""

    def __init__(self, steps: Mapping[str, Step], toolbox: Toolbox) -> None:
        self.steps, self.toolbox = steps, toolbox
        self._by_tool: dict[str, Schema] = {}

    def of_step(self, step_id: str) -> Schema:
        """Return the schema of a step's whole result."""
        step = self.steps.get(step_id)
        tool = self.toolbox.tools.get(step.tool or "") if step else None
        if step is None or tool is None or step.fallback:
            return {}
        if tool.name not in self._by_tool:
            self._by_tool[tool.name] = plain(tool.output_schema or {})
        schema = self._by_tool[tool.name]
        return schema if step.for_each is None else {"type": "array", "items": schema}

    def of_reference(self, name: str) -> Schema:
        """Return the schema of what a reference such as `a.rows.0` stands for. Raises NoSuchField."""
        head, keys = split_reference(name, self.steps)
        schema = without_null(self.of_step(head))
        while keys and schema:
            schema, keys = _part(schema, keys)
        return schema

    def is_text(self, step_id: str) -> bool:
        """Whether the step's result is known to be text."""
        step = self.steps.get(step_id)
        if step and step.task and step.for_each is None:
            return step.output_schema is None and not (step.expand or step.fallback)
        return self.of_step(step_id).get("type") == "string"


def without_null(schema: Schema) -> Schema:
    """Return the one option of a schema that is not null, or an empty schema if there are several."""
    options = [option for option in schema.get("anyOf", [schema]) if option.get("type") != "null"]
    return options[0] if len(options) == 1 else {}


def reference_faults(steps: Sequence[Step], shapes: ResultShapes, *, only_typos: bool = False) -> list[Fault]:
    """Return a fault for each reference to a field that its step does not declare.

    `only_typos` is for a person's plan. A tool can return more than it declares, and a person may know that.
    """
    return [
        Fault("bad_reference", step.id, f"Step {step.id!r} refers to ${{{name}}}, but {problem}")
        for step in steps
        for name, problem in _problems(step, shapes, only_typos)
    ]


def _problems(step: Step, shapes: ResultShapes, only_typos: bool) -> Iterator[tuple[str, str]]:
    for name in dict.fromkeys(names_in([step.args, step.for_each, step.when])):
        if step.for_each is not None and split_reference(name, ())[0] == ITEM:
            continue
        try:
            shapes.of_reference(name)
        except NoSuchField as miss:
            fields = list(miss.parent.get("properties", ()))
            hint = Suggester(fields).hint(miss.key)
            if hint or not only_typos:
                yield name, f"there is no field {miss.key!r}.{hint} {_instead(miss.parent, fields)}"


def _instead(parent: Schema, fields: list[str]) -> str:
    if fields:
        return f"The fields there are: {', '.join(fields)}."
    if parent["type"] == "array":
        return "That value is a list: name an item by its index, such as .0, or use the whole list."
    return f"That value is a plain {parent['type']}."


def _part(schema: Schema, keys: list[str]) -> tuple[Schema, list[str]]:
    """Follow the first key, which may itself hold dots. Text may hold JSON, so its shape is unknown."""
    fields = schema.get("properties", {})
    for count in range(len(keys), 0, -1):
        if (key := ".".join(keys[:count])) in fields:
            return without_null(fields[key]), keys[count:]
    if schema.get("type") == "array" and keys[0].lstrip("-").isdigit():
        return without_null(schema.get("items", {})), keys[1:]
    if schema.get("type") in ("array", *_NO_FIELDS) or (fields and not schema["additionalProperties"]):
        raise NoSuchField(keys[0], schema)
    return {}, []
