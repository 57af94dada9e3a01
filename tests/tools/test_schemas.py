"""Tools made from JSON schemas, and the schemas of results."""

from dataclasses import dataclass
from decimal import Decimal

import pytest

import goalq
from goalq.serialization.json_schema import mismatches
from goalq.serialization.jsonable import to_json
from goalq.tools.errors import BadArguments, BadTool

POST = {
    "type": "object",
    "properties": {"id": {"type": "integer"}, "state": {"type": "string", "default": "draft"}},
    "required": ["id"],
}


@dataclass
class Order:
    paid: Decimal
    note: str | None = None


def test_the_output_schema_describes_the_stored_result():
    @goalq.tool
    def orders() -> list[Order]:
        return [Order(Decimal("1.50"))]

    assert list(orders.output_schema["items"]["properties"]) == ["paid", "note"]
    assert mismatches(to_json(orders()), orders.output_schema) == []
    assert mismatches([{"paid": 1.5}], orders.output_schema)


@pytest.mark.parametrize("annotations", [{}, {"return": "Undefined"}, {"return": type("Opaque", (), {})}])
def test_a_return_type_with_no_schema_is_no_error(annotations):
    def function(): ...

    function.__annotations__ = annotations
    assert goalq.tool(function).output_schema is None


def test_a_schema_tool_gets_only_the_arguments_written():
    patch = goalq.tool_from_schema("patch", "Edit a post.", POST, dict, {"type": "object"}, effect="read")
    assert patch.run(patch.typed(patch.canonical({"id": 7}))) == {"id": 7}
    assert (patch.effect, patch.output_schema) == ("read", {"type": "object"})
    with pytest.raises(BadArguments, match="'id' is missing"):
        patch.canonical({})


@pytest.mark.parametrize("parameters", [{"type": "dict"}, {"type": "array"}, "{}"])
def test_a_bad_schema_is_refused_by_name(parameters):
    with pytest.raises(BadTool, match="parameters of tool 'patch'"):
        goalq.tool_from_schema("patch", "", parameters, dict)
