"""Parses a person's template. All validation errors are reported at once, as for a plan."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from goalq import limits
from goalq.errors import Fault, InvalidInput, InvalidPlan
from goalq.plan import Plan, Step
from goalq.plan.graph import graph_faults
from goalq.plan.models import Mark
from goalq.plan.parse import examine_plan
from goalq.plan.references import names_under
from goalq.serialization.json_schema import mismatches, schema_fault
from goalq.suggestions import Suggester
from goalq.template.models import PARAMS, RULES, Template
from goalq.template.wordings import wording_problem
from goalq.validation import describe_value, validate_fields

UNNAMED = "unnamed"
FILLED_FIELDS = Step.fields(Mark.REFERENCES) - {"for_each"}

_NAME = re.compile(r"\w[\w-]{0,99}")
_NAME_RULE = "up to 100 letters, digits, _ and -"
_OWN_KEYS = ("name", "description", "matches", PARAMS, *RULES)


def is_name(name: object) -> bool:
    """Whether `name` is a valid template name."""
    return isinstance(name, str) and _NAME.fullmatch(name) is not None


def is_template(data: Any) -> bool:
    """Whether `data` is a template, which has `params` or `matches`, and not a plain plan."""
    return isinstance(data, Template) or (isinstance(data, Mapping) and (PARAMS in data or "matches" in data))


def parse_template(data: Any, name: str = UNNAMED) -> Template:
    """Read a plan that may have a template's fields. Raises InvalidInput, or its InvalidPlan."""
    if not is_name(name):
        raise InvalidInput(f"A template's name is {_NAME_RULE}, not {describe_value(name)}.")
    template, faults = examine_template(data, lambda plan: graph_faults(plan.steps))
    if template is None or faults:
        raise InvalidPlan(faults)
    return template.model_copy(update={"name": name})


def examine_template(data: Any, check: Callable[[Plan], list[Fault]]) -> tuple[Template | None, list[Fault]]:
    """Return the template, if its shape is valid, and all its validation errors.

    `check` sees the parameters as a step's result.
    """
    data = data.as_data() if isinstance(data, Template) else data
    own: dict[str, Any] = {}
    if isinstance(data, Mapping):
        limits.check_value(dict(data), "The template")
        own = {key: data.get(key) for key in ("description", *RULES)} | {PARAMS: _schemas(data.get(PARAMS))}
        own["matches"] = [wordings] if isinstance(wordings := data.get("matches"), str) else wordings
        data = {key: value for key, value in data.items() if key not in _OWN_KEYS}
    fields, errors = validate_fields(Template, {**own, "name": UNNAMED, "steps": []})
    faults = [Fault(error.kind, None, f"The template {error.problem}") for error in errors]
    declared = fields.get(PARAMS, {})

    def check_with_params(plan: Plan) -> list[Fault]:
        if not plan.steps or any(step.id.partition(".")[0] == PARAMS for step in plan.steps):
            taken = Fault("bad_id", None, f"In a template, no step can have the id {PARAMS!r}.")
            return [taken] if plan.steps else check(plan)
        steps = [*map(_after_params, plan.steps), Step(id=PARAMS, task=PARAMS)]
        return [*check(Plan(steps=steps)), *(() if errors else _undeclared(plan, declared))]

    plan, found = examine_plan(data, check_with_params)
    faults += [*(Fault("bad_parameter", None, problem) for problem in _problems(declared)), *found]
    for wording in () if faults else fields.get("matches", ()):
        if problem := wording_problem(wording, declared):
            faults.append(Fault("bad_wording", None, f"The wording {describe_value(wording)} {problem}."))
    return None if plan is None or errors else Template(**fields | dict(plan)), faults


def _schemas(params: Any) -> Any:
    """A list of names, or a name with nothing after it, takes any value. A word alone is a type."""
    if isinstance(params, list) and all(isinstance(name, str) for name in params):
        return {name: {} for name in params}
    if not isinstance(params, Mapping):
        return params
    return {n: {"type": s} if isinstance(s, str) else {} if s is None else s for n, s in params.items()}


def _after_params(step: Step) -> Step:
    """A fallback may refer only to what its step waits for."""
    return step.model_copy(update={"depends_on": [*step.depends_on, PARAMS]})


def _problems(declared: Mapping[str, dict[str, Any]]) -> Iterator[str]:
    for name, schema in declared.items():
        if not is_name(name):
            yield f"A parameter's name is {_NAME_RULE}, not {describe_value(name)}."
        elif fault := schema_fault(schema):
            example = "{type: string, default: tea}"
            yield f"The parameter {name!r} needs a JSON schema, such as {example}: {fault}."
        elif schema.get("default") is not None and (faults := mismatches(schema["default"], schema)):
            yield f"The default of the parameter {name!r} does not fit it: {faults[0]}."


def _undeclared(plan: Plan, declared: Mapping[str, Any]) -> Iterator[Fault]:
    suggester = Suggester(declared)
    users = [(step.id, step.written(Mark.REFERENCES)) for step in plan.steps]
    for step_id, written in [(None, plan.goal), *users]:
        for name in names_under(PARAMS, written):
            if name and name not in declared:
                subject = "The goal" if step_id is None else f"Step {step_id!r}"
                message = f"{subject} refers to ${{{PARAMS}.{name}}}, which is not among the params."
                yield Fault("unknown_parameter", step_id, message + suggester.hint(name))


def filled_fields(step: Mapping[str, Any]) -> set[str]:
    """The fields of a written step that take a parameter's value in place."""
    written_list = {"for_each"} if isinstance(step.get("for_each"), list) else set()
    return (step.keys() & FILLED_FIELDS) | written_list
