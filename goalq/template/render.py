"""A template and its parameters' values become a plain plan."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

from goalq import limits
from goalq.errors import InvalidInput, JobFailed
from goalq.plan import Plan, Step
from goalq.plan.conditions import Condition, fill_in_condition
from goalq.plan.references import escaped, fill_in, names_in, names_under, resolve_text
from goalq.serialization.json_codec import as_text, dumps
from goalq.serialization.json_schema import mismatches
from goalq.suggestions import Suggester
from goalq.template.models import PARAMS, Template, value_step
from goalq.template.parse import FILLED_FIELDS, UNNAMED, filled_fields


def fill(template: Template, given: Mapping[str, Any]) -> Plan:
    """Fill in a template's parameters. Raises InvalidInput, which names every invalid value."""
    if problems := list(parameter_problems(template, given)):
        raise InvalidInput("\n".join(problems))
    values = {name: _value(schema, given.get(name)) for name, schema in template.params.items()}
    try:
        steps = [*_lists(template, values), *(_filled(step, values) for step in template.steps)]
        goal = template.goal and resolve_text(as_text(fill_in(template.goal, PARAMS, values)), {})
    except JobFailed as failure:
        raise InvalidInput(f"{_subject(template)} cannot be filled in. {failure}") from None
    limits.check_goal_text(goal or "")
    limits.check_value([step.model_dump(exclude_defaults=True) for step in steps], "The filled-in template")
    return Plan(goal=goal, steps=steps)


def with_rules(plan: Plan, instructions: str | None = None, tools: list[str] | None = None) -> Plan:
    """Write a template's `rules` into each of its tasks, for a goal that does not have them as its own."""

    def told(task: str | None) -> str | None:
        return (
            f"{task}\n\nFollow these instructions:\n{escaped(instructions)}"
            if task and instructions
            else task
        )

    def ruled(step: Step) -> Step:
        fallback = step.fallback and step.fallback.model_copy(update={"task": told(step.fallback.task)})
        allowed = step.tools
        if allowed is None and tools is not None and step.is_open_ended:
            allowed = [] if step.code else tools
        return step.model_copy(update={"task": told(step.task), "tools": allowed, "fallback": fallback})

    return Plan(goal=plan.goal, steps=list(map(ruled, plan.steps)))


def parameter_problems(
    template: Template, given: Mapping[str, Any], unresolved: Collection[str] = ()
) -> Iterator[str]:
    """Validate the given parameters. Those in `unresolved` have no value yet, and are not checked."""
    subject, suggester = _subject(template), Suggester(template.params)
    for name in given:
        if name not in template.params:
            advice = suggester.hint(name) or f" It has: {', '.join(template.params) or 'none'}."
            yield f"{subject} has no parameter {name[:100]!r}.{advice}"
    for name, schema in template.params.items():
        if given.get(name) is None and "default" not in schema:
            yield f"{subject} needs a value for {name!r}."
        elif given.get(name) is not None and name not in unresolved:
            for fault in mismatches(_value(schema, given[name]), schema)[:1]:
                yield f"{subject} has a bad value for {name!r}: {fault.removeprefix('$: ')}."


def _subject(template: Template) -> str:
    return "The template" if template.name == UNNAMED else f"The template {template.name!r}"


def _value(schema: dict[str, Any], given: Any) -> Any:
    """Flags and the results of tasks are text, so text that does not fit is read as JSON."""
    if isinstance(given, str) and mismatches(given, schema):
        with suppress(ValueError, RecursionError):
            read = json.loads(given)
            dumps(read)  # Refuses NaN, which the parser lets through.
            limits.check_value(read, "A parameter")
            return read
    return schema.get("default") if given is None else given


def _filled(step: Step, values: Mapping[str, Any]) -> Step:
    written = step.model_dump(exclude_defaults=True)
    written |= fill_in({key: written[key] for key in filled_fields(written) - {"when"}}, PARAMS, values)
    if step.when is not None:
        written["when"] = fill_in_condition(step.when, PARAMS, values)
        if not any(names_in(written["when"])):
            # It is decided now too, while a value that it cannot read still has its parameter's name.
            Condition(step.when).holds({PARAMS: values})
    for fields in (written, written.get("fallback", {})):
        prose = (FILLED_FIELDS - {"args", "fallback"}) & fields.keys()
        fields.update({key: as_text(fields[key]) for key in prose})
    return Step(**written | ({"for_each": f"${{{name}}}"} if (name := _list_id(step)) else {}))


def _lists(template: Template, values: Mapping[str, Any]) -> list[Step]:
    """`for_each` takes a result, so a parameter that it names becomes the result of a step."""
    lists = {name: step.for_each for step in template.steps if (name := _list_id(step))}
    return [value_step(name, fill_in(reference, PARAMS, values)) for name, reference in lists.items()]


def _list_id(step: Step) -> str | None:
    """`params:cities` for `${params.cities}`."""
    if not (isinstance(step.for_each, str) and names_under(PARAMS, step.for_each)):
        return None
    return f"{PARAMS}:{step.for_each[2:-1].strip().removeprefix(PARAMS).lstrip('.')}"
