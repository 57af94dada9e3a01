"""An MCP tool's reply as a step's result."""

import base64
import hashlib
import mimetypes
from typing import Any

from mcp import types

from goalq.tools.compact_schema import Schema, compact
from goalq.tools.context import current_call, save_artifact


def result_of(reply: types.CallToolResult, output_schema: dict[str, Any] | None) -> Any:
    """The structured content if there is any, else the one part or a list of them. Files become artifacts."""
    parts = [_part(block) for block in reply.content]
    if (structured := reply.structured_content) is None:
        return parts[0] if len(parts) == 1 else parts or None
    wraps = _is_wrapper(output_schema)
    value = structured.get("result") if wraps and isinstance(structured, dict) else structured
    files = [part for part in parts if isinstance(part, dict) and "artifact" in part]
    return {"result": value, "files": files} if files else value


def result_schema(output_schema: Schema | None) -> Schema | None:
    """Return the JSON schema of what `result_of` makes of a tool's structured content."""
    schema = output_schema or {}
    if _is_wrapper(schema) and isinstance(inner := schema["properties"]["result"], dict):
        schema = inner | {"$defs": schema.get("$defs", {})}
    return compact(schema, keep_null=True) or None


def _is_wrapper(output_schema: Schema | None) -> bool:
    """Servers wrap other values in {"result": ...}, because older protocol versions allow only objects."""
    return list((output_schema or {}).get("properties", ())) == ["result"]


def error_of(reply: types.CallToolResult) -> str:
    texts = [block.text for block in reply.content if isinstance(block, types.TextContent)]
    return " ".join(texts) or "The tool failed and gave no reason."


def _part(block: types.ContentBlock) -> Any:
    if isinstance(block, types.TextContent):
        return block.text
    if isinstance(block, types.ImageContent | types.AudioContent):
        return _artifact(block.data, block.mime_type)
    if not isinstance(block, types.EmbeddedResource):
        return block.model_dump(mode="json", by_alias=True, exclude_none=True)
    if isinstance(block.resource, types.TextResourceContents):
        return block.resource.text
    return _artifact(block.resource.blob, block.resource.mime_type)


def _artifact(encoded: str, content_type: str | None) -> dict[str, str]:
    data = base64.b64decode(encoded)
    suffix = mimetypes.guess_extension(content_type or "") or ".bin"
    name = f"{current_call().tool}-{hashlib.sha256(data).hexdigest()[:8]}{suffix}"
    return {"artifact": save_artifact(name, data, content_type)}
