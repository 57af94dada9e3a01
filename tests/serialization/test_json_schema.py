import socket

import pytest

from goalq.serialization.json_schema import mismatches, schema_fault


@pytest.mark.parametrize(
    ("schema", "said"),
    [
        ({"properties": {"a": {"type": "text"}}}, "$.properties.a.type"),
        ({"pattern": "("}, "regex"),
        ({"$schema": []}, "string"),
        ({"items": {"$ref": "#/$defs/absent"}}, "#/$defs/absent"),
        ({"title": "x", "items": {"$ref": "#/title"}}, "does not point to a schema"),
        ({"$ref": "#"}, "refers to itself"),
    ],
)
def test_unusable_schemas(schema, said):
    assert said in schema_fault(schema)


def test_a_schema_may_be_recursive_and_name_a_property_ref():
    schema = {"type": "object", "properties": {"next": {"$ref": "#"}, "$ref": {"const": {"$ref": "x"}}}}
    assert schema_fault(schema) is None
    assert mismatches({"next": {}}, schema) == []
    assert mismatches({"next": {"next": 1}}, schema) == ["$.next.next: 1 is not of type 'object'"]


def test_nothing_is_fetched():
    with socket.create_server(("127.0.0.1", 0)) as server:
        schema = {"$ref": f"http://127.0.0.1:{server.getsockname()[1]}/schema.json"}
        assert "fetches none" in schema_fault(schema)
        assert "not inside the schema" in mismatches(1, schema)[0]
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_mismatch_in_a_large_value_is_short_and_keeps_its_cause():
    [mismatch] = mismatches("x" * 10_000, {"type": "number"})
    assert len(mismatch) < 400
    assert mismatch.endswith("is not of type 'number'")


def test_an_older_draft_is_followed():
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", "dependencies": {"a": {}, "b": ["a"]}}
    assert schema_fault(schema) is None
    assert mismatches({"b": 1}, schema) == ["$: 'a' is a dependency of 'b'"]
