"""A template from a plan that worked: the values that a person points at become parameters."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from goalq.errors import InvalidInput
from goalq.experience.similarity import whole_word_pattern
from goalq.plan import Step
from goalq.plan.references import escaped, outside_references
from goalq.serialization.json_codec import as_text
from goalq.template.models import PARAMS
from goalq.template.parse import filled_fields
from goalq.validation import describe_value

_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}


def parameterise(goal: str, steps: Sequence[Step], examples: Mapping[str, Any]) -> dict[str, Any]:
    """Replace the example values with parameters, and return data for `parse_template`.

    No example becomes a default, or it would be sent again by mistake.
    """
    finder = _Finder(examples)
    written = [step.model_dump(exclude_defaults=True) for step in steps]
    general = [_general(step, finder) for step in written]
    text = finder.within(escaped(goal))
    for name, example in examples.items():
        if name not in finder.found:
            raise InvalidInput(
                f"The parameter {name!r} would change nothing: neither the goal nor its plan holds "
                f"{describe_value(example)}. Give the value that this goal used."
            )
    return {"goal": text, PARAMS: {name: finder.schema(name) for name in examples}, "steps": general}


class _Finder:
    def __init__(self, examples: Mapping[str, Any]) -> None:
        self._names = {as_text(example): name for name, example in examples.items()}
        if len(self._names) < len(examples) or "" in self._names:
            raise InvalidInput("Each parameter needs a value of its own, which is not empty.")
        self._pattern = whole_word_pattern(self._names)
        self.found: dict[str, set[str]] = {}
        """For each parameter, the types of the whole values that it has taken the place of."""

    def within(self, value: Any) -> Any:
        if value is not None and (name := self._names.get(as_text(value))):
            self.found.setdefault(name, set()).add(_TYPES[type(value)])
            return f"${{{PARAMS}.{name}}}"
        if isinstance(value, dict):
            return {key: self.within(part) for key, part in value.items()}
        if isinstance(value, list):
            return [self.within(part) for part in value]
        if isinstance(value, str):
            return outside_references(value, lambda text: self._pattern.sub(self._reference, text))
        return value

    def schema(self, name: str) -> dict[str, Any]:
        types = self.found[name]
        return {"type": next(iter(types))} if len(types) == 1 else {}

    def _reference(self, match: re.Match[str]) -> str:
        name = self._names[match[0]]
        self.found.setdefault(name, set())
        return f"${{{PARAMS}.{name}}}"


def _general(fields: dict[str, Any], finder: _Finder) -> dict[str, Any]:
    """The names of tools and agents stay as they are, in a fallback too."""
    general = {key: finder.within(fields[key]) for key in filled_fields(fields) - {"fallback"}}
    fallback = {"fallback": _general(fields["fallback"], finder)} if "fallback" in fields else {}
    return fields | general | fallback
