"""Parses a person's plan or patch. All validation errors, including unknown keys, are reported at once."""

from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from pydantic import BaseModel

from goalq import limits
from goalq.errors import Fault, InvalidPlan
from goalq.plan.graph import graph_faults
from goalq.plan.models import STEP_KINDS, Patch, Plan, Step
from goalq.validation import FieldError, describe_value, validate_fields

TEXT_KEYS = frozenset({"id", *STEP_KINDS, "agent", "expected_output", "goal", "when"})
ID_LIST_KEYS = frozenset({"depends_on", "soft_depends_on", "remove"})

# Faults that would only echo a field that was misspelt or unreadable, and so is absent.
_ECHOES: dict[str, tuple[str, ...]] = {
    **{str(kind): ("no_task_or_tool", "args_without_tool", "tools_without_task") for kind in STEP_KINDS},
    "args": ("bad_arguments",),
    "agent": ("unknown_tool",),
    "for_each": ("min_success_without_for_each",),
}


def parse_plan(data: Any) -> Plan:
    """Read an object with `steps`, a bare list of steps or a Plan. Raises LimitExceeded or InvalidPlan."""
    plan, faults = examine_plan(data, lambda plan: graph_faults(plan.steps))
    if plan is None or faults:
        raise InvalidPlan(faults)
    return plan


def examine_plan(data: Any, check: Callable[[Plan], list[Fault]]) -> tuple[Plan | None, list[Fault]]:
    """Return the plan, if its shape is valid, and all its validation errors. Raises LimitExceeded.

    `check` is given as much of the plan as could be read, so that a misspelt key hides no cycle.
    """
    reading = _Reading(Plan, data)
    limits.check_goal_text(reading.fields.get("goal", ""))
    plan = Plan(**reading.fields, steps=reading.steps)
    if reading.faults and not reading.steps:
        return None, reading.faults
    found = [fault for fault in check(plan) if (fault.step, fault.kind) not in reading.echoes]
    return None if reading.faults else plan, reading.faults + found


def parse_patch(data: Any) -> Patch:
    """Read a patch's shape. Whether it fits a running plan is for `check_patch` to say."""
    reading = _Reading(Patch, data)
    if reading.faults:
        raise InvalidPlan(reading.faults)
    return Patch(**reading.fields, steps=reading.steps)


class _Reading:
    """As much of a plan or a patch as can be read, and the faults in its shape."""

    def __init__(self, model: type[Plan | Patch], data: Any) -> None:
        self.fields: dict[str, Any] = {}
        self.steps: list[Step] = []
        self.faults: list[Fault] = []
        self.echoes: set[tuple[str | None, str]] = set()
        self._subject = f"The {model.__name__.lower()}"
        data = {"steps": data} if isinstance(data, list | tuple) else _unpacked(data)
        if isinstance(data, Mapping):
            self._read(model, data)
        else:
            self._refuse(f"{self._subject} should be an object with steps, or a list of steps", data)

    def _read(self, model: type[Plan | Patch], data: Mapping[Any, Any]) -> None:
        steps = data.get("steps")
        if isinstance(steps, list | tuple):
            limits.check_step_count(len(steps))
            steps = [_unpacked(step) for step in steps]
        limits.check_value({**data, "steps": steps}, self._subject)
        self.fields, errors = validate_fields(model, {**_loosened(data), "steps": []})
        del self.fields["steps"]
        self._note(self._subject, None, errors)
        if isinstance(steps, list):
            self._read_steps(steps)
        elif steps is not None:
            self._refuse(f"{self._subject}'s steps should be a list", steps)

    def _read_steps(self, steps: Sequence[Any]) -> None:
        for number, given in enumerate(steps, 1):
            if isinstance(given, Mapping):
                self._read_step(number, given)
            else:
                self._refuse(f"Step #{number} should be an object with an id and a task or a tool", given)
        # Models and dataclasses among the arguments can be measured only now that they are JSON.
        limits.check_value({"steps": [_unpacked(step) for step in self.steps]}, self._subject)

    def _read_step(self, number: int, given: Mapping[Any, Any]) -> None:
        fields, errors = validate_fields(Step, _loosened(given))
        step = Step(**{"id": f"#{number}", **fields})
        self.steps.append(step)
        self._note(f"Step {step.id!r}" if "id" in fields else f"Step {step.id}", step.id, errors)
        lost = [error.field for error in errors if error.field and error.field not in fields]
        self.echoes.update((step.id, kind) for field in lost for kind in _ECHOES.get(field, ()))

    def _note(self, subject: str, step_id: str | None, errors: Sequence[FieldError]) -> None:
        self.faults += [Fault(error.kind, step_id, f"{subject} {error.problem}") for error in errors]

    def _refuse(self, rule: str, value: Any) -> None:
        self.faults.append(Fault("bad_value", None, f"{rule}, but is {describe_value(value)}."))


def _unpacked(value: Any) -> Any:
    """Return the fields that were set on a model, without those that a goal adds to a stored step."""
    if not isinstance(value, Plan | Patch | Step):
        return value
    model: type[BaseModel] = Step if isinstance(value, Step) else type(value)
    return {
        key: part
        for key, part in value
        if key in model.model_fields and (key in value.model_fields_set or part)
    }


def _loosened(given: Mapping[Any, Any]) -> dict[Any, Any]:
    """Convert numbers to text where text is expected, and a lone id to a list."""
    fields = dict(given)
    for key in TEXT_KEYS.intersection(fields):
        fields[key] = _text(fields[key])
    for key in ID_LIST_KEYS.intersection(fields):
        ids = _text(fields[key])
        if isinstance(ids, str):
            fields[key] = [ids] if ids else []
        elif isinstance(ids, list | tuple | set | frozenset):
            fields[key] = [_text(one) for one in ids]
    return fields


def _text(value: Any) -> Any:
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal):
        return value
    # Through Decimal, since str() refuses a very long integer.
    return str(Decimal(value) if isinstance(value, int) else value)
