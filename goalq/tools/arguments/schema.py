"""Validating a call's arguments against a JSON schema."""

from collections.abc import Collection, Mapping
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.validators import validator_for
from referencing import Registry

from goalq.errors import NoJsonForm
from goalq.serialization.jsonable import to_json
from goalq.tools.arguments.coercion import coerce
from goalq.tools.arguments.names import name_errors

_OPEN_ENDED = ("additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref")


class ArgumentSchema:
    """The JSON schema of a tool's arguments."""

    def __init__(self, schema: dict[str, Any]) -> None:
        self._schema = schema
        self._required = schema.get("required") or ()
        self._properties = {
            k: v if isinstance(v, dict) else {} for k, v in (schema.get("properties") or {}).items()
        }
        self._takes_any = "properties" not in schema or any(
            schema.get(k, False) is not False for k in _OPEN_ENDED
        )
        # `name_errors` words these two better. The empty registry keeps `$ref` from fetching a URL.
        rest = {key: value for key, value in schema.items() if key != "required"}
        if not self._takes_any:
            rest.pop("additionalProperties", None)
        self._validator = validator_for(rest, Draft202012Validator)(rest, registry=Registry())

    def check(
        self, args: Mapping[str, Any], unresolved: Collection[str] = (), *, float_to_string: bool = True
    ) -> tuple[dict[str, Any], list[str]]:
        """Return the arguments as the tool should get them, and their validation errors."""
        names = list(dict.fromkeys([*args, *unresolved]))
        errors = name_errors(names, names if self._takes_any else self._properties, self._required)
        try:
            given = to_json({k: v for k, v in args.items() if k not in unresolved})
        except NoJsonForm as error:
            return {}, [*errors, str(error)]
        given = coerce(given, self._schema, float_to_string=float_to_string, omit_nulls=True)
        for where, message in self._errors(given):
            if where or not unresolved:
                subject = f"Argument {where!r} is" if where else "The arguments are"
                errors.append(f"{subject} not valid: {message[-300:]}.")
        return given, errors

    def with_defaults(self, args: dict[str, Any]) -> dict[str, Any]:
        """Return valid arguments with the schema's defaults added, and those that are null removed."""
        defaults = {k: v["default"] for k, v in self._properties.items() if v.get("default") is not None}
        given = {k: v for k, v in args.items() if not self._is_default_null(k, v)}
        return {k: v for k, v in defaults.items() if self._fits(k, v)} | given

    def _is_default_null(self, name: str, value: Any) -> bool:
        default = self._properties.get(name, {}).get("default", ...)
        return value is None and default is None and name not in self._required

    def _fits(self, name: str, value: Any) -> bool:
        return not any(where for where, _ in self._errors({name: value}))

    def _errors(self, args: dict[str, Any]) -> list[tuple[str, str]]:
        try:
            return [
                (".".join(map(str, e.absolute_path)), e.message) for e in self._validator.iter_errors(args)
            ]
        except Exception:
            # An MCP server's schema is broken, or has a pattern that only JavaScript reads. It checks too.
            return []
