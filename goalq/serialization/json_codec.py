"""JSON as goalq stores and shows it: compact, with Chinese left readable and integers exact."""

import json
from typing import Any

_ENCODERS = {
    sort: json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), sort_keys=sort)
    for sort in (False, True)
}


def dumps(value: Any, *, sort_keys: bool = False) -> str:
    """Encode a value as compact JSON."""
    text = _ENCODERS[sort_keys].encode(value)
    # A lone surrogate has no UTF-8 form; its backslash form is the JSON escape for it.
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def as_text(value: Any) -> str:
    """Return a string as it is, and anything else as JSON."""
    return value if isinstance(value, str) else dumps(value)
