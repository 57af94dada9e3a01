"""Converts an MCP tool's reply to a step's result, and keeps all that the server said."""

import base64
import hashlib
import json
import mimetypes
from collections.abc import Iterator
from typing import Any

from mcp import types

from goalq.serialization.json_codec import as_text
from goalq.tools.compact_schema import Schema, compact
from goalq.tools.context import current_call, save_artifact
from goalq_workers.tools.mcp.sdk import field

_BINARY_KEYS = {"data": "mimeType", "blob": "uri"}
"""The keys under which content blocks hold base64, each with a key that always stands beside it."""


def result_of(reply: types.CallToolResult, output_schema: Schema | None) -> Any:
    """Return the structured content, or else the one content block or a list of them.

    Binary data becomes artifacts. What the blocks say besides the structured content is added to it,
    as `text`, `links` and `files`.
    """
    artifacts = _Artifacts()
    parts = [_part(block, artifacts) for block in reply.content]
    if (structured := field(reply, "structured_content")) is None:
        return parts[0] if len(parts) == 1 else parts or None
    wraps = _is_wrapper(output_schema) and isinstance(structured, dict) and list(structured) == ["result"]
    value = artifacts.replace_in(structured["result"] if wraps else structured)
    added = {
        "text": "\n".join(_new_texts([part for part in parts if isinstance(part, str)], value)),
        "links": [part for part in parts if isinstance(part, dict) and "artifact" not in part],
        "files": [part for part in parts if isinstance(part, dict) and "artifact" in part],
    }
    if not any(added.values()):
        return value
    result = dict(value) if isinstance(value, dict) else {"result": value}
    for key, part in added.items():
        if part:
            result[_free_key(key, result)] = part
    return result


def result_schema(output_schema: Schema | None) -> Schema | None:
    """Return the JSON schema of what `result_of` makes of a tool's structured content."""
    schema = output_schema or {}
    if _is_wrapper(schema) and isinstance(inner := schema["properties"]["result"], dict):
        schema = inner | {key: schema[key] for key in ("$defs", "definitions") if key in schema}
    elif schema.get("additionalProperties") is False:
        schema = {key: value for key, value in schema.items() if key != "additionalProperties"}
    return _with_artifacts(compact(schema, keep_null=True)) or None


def error_of(result: Any) -> str:
    """Return the message of a reply that has `isError`, from what `result_of` made of it."""
    parts = result if isinstance(result, list) else [result]
    return " ".join(as_text(part) for part in parts if part) or "The tool failed and gave no reason."


def _is_wrapper(output_schema: Schema | None) -> bool:
    """Servers wrap other values in {"result": ...}, because older protocol versions allow only objects."""
    return list((output_schema or {}).get("properties", ())) == ["result"]


def _free_key(key: str, result: dict[str, Any]) -> str:
    return _free_key(f"_{key}", result) if key in result else key


def _new_texts(texts: list[str], value: Any) -> Iterator[str]:
    """Yield the texts that are not the copy of the structured content which servers send for old clients."""
    known = set(_scalars(value)) if texts else set()
    for text in texts:
        if not text.strip() or text in known:
            continue
        try:
            parsed = json.loads(text)
        except (ValueError, RecursionError):
            yield text
            continue
        # A list or a number would have to change its shape to take a text, so there any JSON is the copy.
        if isinstance(value, dict) and not known.issuperset(_scalars(parsed)):
            yield text


def _scalars(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _scalars(item)
    else:
        yield value


class _Artifacts:
    """Saves the binary data of one reply, each piece once."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}

    def save(self, encoded: str, content_type: str | None) -> dict[str, str]:
        if encoded not in self._names:
            data = base64.b64decode(encoded)
            suffix = mimetypes.guess_extension(content_type or "") or ".bin"
            name = f"{current_call().tool}-{hashlib.sha256(data).hexdigest()[:8]}{suffix}"
            self._names[encoded] = save_artifact(name, data, content_type)
        return {"artifact": self._names[encoded]}

    def replace_in(self, value: Any) -> Any:
        """Return structured content with an artifact's name in place of each piece of binary data."""
        if isinstance(value, list):
            return [self.replace_in(item) for item in value]
        if isinstance(value, str) and value and value in self._names:
            return {"artifact": self._names[value]}
        if not isinstance(value, dict):
            return value
        key = _binary_key(value)
        if key and isinstance(value[key], str) and _is_base64(value[key]):
            rest = {name: item for name, item in value.items() if name != key}
            return rest | self.save(value[key], as_text(value.get("mimeType") or ""))
        return {name: self.replace_in(item) for name, item in value.items()}


def _binary_key(block: dict[str, Any]) -> str | None:
    """Return the key of the base64, if this has the keys of a content block or of an embedded resource."""
    is_block = "blob" in block or "type" in block
    return next(
        (key for key, other in _BINARY_KEYS.items() if is_block and {key, other} <= block.keys()), None
    )


def _is_base64(text: str) -> bool:
    try:
        return bool(base64.b64decode(text, validate=True))
    except ValueError:
        return False


def _with_artifacts(schema: Any) -> Any:
    """Rename the base64 of content blocks to `artifact`, as `_Artifacts.replace_in` does in a result."""
    if isinstance(schema, list):
        return [_with_artifacts(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if isinstance(properties := schema.get("properties"), dict) and (key := _binary_key(properties)):
        renamed = {key: "artifact"}
        return schema | {
            "properties": {renamed.get(name, name): shape for name, shape in properties.items()},
            "required": [renamed.get(name, name) for name in schema.get("required", ())],
        }
    return {name: _with_artifacts(item) for name, item in schema.items()}


def _part(block: types.ContentBlock, artifacts: _Artifacts) -> Any:
    if isinstance(block, types.TextContent):
        return block.text
    if isinstance(block, types.ImageContent | types.AudioContent):
        return artifacts.save(block.data, field(block, "mime_type"))
    if not isinstance(block, types.EmbeddedResource):
        return block.model_dump(mode="json", by_alias=True, exclude_none=True)
    if isinstance(block.resource, types.TextResourceContents):
        return block.resource.text
    return artifacts.save(block.resource.blob, field(block.resource, "mime_type"))
