"""`cjson.encode` as Redis has it.

fakeredis writes an empty table as `[]` and keeps every digit of a number. A script that relied on
either would pass in memory and fail on a real server.
"""

import json
from typing import Any

from fakeredis.commands_mixins.scripting_mixin import _cjson_lua_to_python


def encode(value: Any) -> bytes:
    """Encode a Lua value as Redis's cjson does."""
    return _text(_cjson_lua_to_python(value)).encode()


def _text(value: Any) -> str:
    if isinstance(value, list) and value:
        return f"[{','.join(map(_text, value))}]"
    if isinstance(value, list | dict):
        return "{" + ",".join(f"{_text(str(key))}:{_text(item)}" for key, item in dict(value).items()) + "}"
    if type(value) in (int, float):
        return f"{value:.14g}"
    return json.dumps(value, ensure_ascii=False)
