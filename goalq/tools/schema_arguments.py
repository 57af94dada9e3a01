"""Checking a call against the JSON schema that a server gives for its tool."""

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.validators import validator_for
from referencing import Registry

from goalq.errors import NoJsonForm
from goalq.serialization.jsonable import to_json
from goalq.tools.parameters import name_faults


class Arguments:
    def __init__(self, schema: dict[str, Any], fill_defaults: bool = True) -> None:
        self._fill_defaults = fill_defaults
        self._required = schema.get("required") or ()
        self._properties = {
            k: v if isinstance(v, dict) else {} for k, v in (schema.get("properties") or {}).items()
        }
        open_ended = ("additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref")
        self._takes_any = "properties" not in schema or any(
            schema.get(k, False) is not False for k in open_ended
        )
        # `name_faults` words these two better. The empty registry keeps `$ref` from fetching a URL.
        rest = {key: value for key, value in schema.items() if key != "required"}
        if not self._takes_any:
            rest.pop("additionalProperties", None)
        self._validator = validator_for(rest, Draft202012Validator)(rest, registry=Registry())

    def check(
        self, args: Mapping[str, Any], unresolved: Collection[str] = ()
    ) -> tuple[dict[str, Any], list[str]]:
        """The canonical arguments, and their faults."""
        names = list(dict.fromkeys([*args, *unresolved]))
        faults = name_faults(names, names if self._takes_any else self._properties, self._required)
        try:
            given = _whole_numbers(to_json({k: v for k, v in args.items() if k not in unresolved}))
        except NoJsonForm as error:
            return {}, [*faults, str(error)]
        given = {
            k: self._coerced(k, v) for k, v in given.items() if v is not None or not self._is_optional(k)
        }
        for where, message in self._errors(given):
            if where or not unresolved:
                subject = f"Argument {where!r} is" if where else "The arguments are"
                faults.append(f"{subject} not valid: {message[-300:]}.")
        defaults = self._defaults() if self._fill_defaults else {}
        return dict(sorted((defaults | given).items())), faults

    def _is_optional(self, name: str) -> bool:
        """Whether null says the same as leaving the argument out."""
        return name not in self._required and self._properties.get(name, {}).get("default", ...) is None

    def _defaults(self) -> dict[str, Any]:
        defaults = {k: v["default"] for k, v in self._properties.items() if v.get("default") is not None}
        return {k: _whole_numbers(v) for k, v in defaults.items() if self._fits(k, v)}

    def _coerced(self, name: str, value: Any) -> Any:
        """Models often quote a number, a boolean or a list."""
        if isinstance(value, str) and not self._fits(name, value):
            with suppress(ValueError, NoJsonForm, RecursionError):
                read = _whole_numbers(to_json(json.loads(value)))
                return read if read is not None and self._fits(name, read) else value
        return value

    def _fits(self, name: str, value: Any) -> bool:
        return not any(where for where, _ in self._errors({name: value}))

    def _errors(self, args: dict[str, Any]) -> list[tuple[str, str]]:
        try:
            return [
                (".".join(map(str, e.absolute_path)), e.message) for e in self._validator.iter_errors(args)
            ]
        except Exception:
            # The schema is broken, or has a pattern that only JavaScript reads. The server checks too.
            return []


def _whole_numbers(value: Any) -> Any:
    """JSON Schema does not tell 5.0 from 5, so neither may an idempotency key."""
    if isinstance(value, dict):
        return {key: _whole_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_whole_numbers(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value
