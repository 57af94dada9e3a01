"""Checks that each reference in a model's arguments has the type of its parameter."""

from typing import Any

from goalq.errors import Fault
from goalq.plan import Step
from goalq.plan.references import ITEM, is_reference, split_reference
from goalq_planner.checks.results import NoSuchField, ResultShapes, Schema, without_null

_SCALARS = ("string", "number", "integer", "boolean")


def fitted(step: Step, parameters: Schema, shapes: ResultShapes) -> tuple[Step, list[Fault]]:
    """Return the step with the conversions that have one reading, and a fault for each other misfit.

    A value becomes a list of one, and an object of one field becomes that field. Neither could run as it is.
    """
    faults: list[Fault] = []

    def fit(value: Any, wanted: Schema, parameter: str) -> Any:
        wanted = without_null(wanted)
        if isinstance(value, dict):
            fields = wanted.get("properties", {})
            return {key: fit(part, fields.get(key, {}), key) for key, part in value.items()}
        if isinstance(value, list):
            return [fit(part, wanted.get("items", {}), parameter) for part in value]
        if not (isinstance(value, str) and is_reference(value)):
            return value
        name, kind = value[2:-1], wanted.get("type")
        shape = _shape(name, step, shapes)
        fields, is_plain = list(shape.get("properties", ())), kind in _SCALARS or "enum" in wanted
        if kind == "array" and (shape.get("type") in _SCALARS[1:] or _is_one_item(shape, wanted)):
            return [value]
        if len(fields) == 1 and (is_plain or kind == "array"):
            return fit(f"${{{name}.{fields[0]}}}", wanted, parameter)
        if fields and (is_plain or kind == "array"):
            problem = f"passes the whole of {value} as {parameter!r}. "
            problem += f'Name one field, as in "${{{name}.FIELD}}". The fields are: {", ".join(fields)}.'
        elif shape.get("type") == "array" and is_plain:
            as_words = f', or put the list in a text, as in "Items: {value}"' if kind == "string" else ""
            problem = f"passes the list {value} as {parameter!r}, which takes one value. "
            problem += f'Name one item, as in "${{{name}.0}}"{as_words}.'
        else:
            return value
        faults.append(Fault("bad_reference", step.id, f"Step {step.id!r} {problem}"))
        return value

    args = fit(step.args, parameters, "")
    return step if args == step.args else step.model_copy(update={"args": args}), faults


def _shape(name: str, step: Step, shapes: ResultShapes) -> Schema:
    if step.for_each is not None and split_reference(name, shapes.steps)[0] == ITEM:
        return {}
    try:
        return shapes.of_reference(name)
    except NoSuchField:
        return {}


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
