"""JSON with comments and trailing commas, as editors write it.

The libraries for this delete the comments, after which the parser's errors name the wrong line.
"""

import re

_STRING = r'"(?:[^"\\]|\\.?)*+"?'
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|(//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)|[\xa0\u3000])")
_STRING_OR_LAST_COMMA = re.compile(rf"{_STRING}|[\[{{]\s*+,|(,)(?=\s*+[\]}}])")


def to_strict_json(text: str) -> str:
    """Replace comments, trailing commas and wide spaces with spaces, so that all else keeps its place."""
    return _STRING_OR_LAST_COMMA.sub(_blank, _STRING_OR_COMMENT.sub(_blank, text))


def _blank(match: re.Match[str]) -> str:
    return re.sub(r"[^\n]", " ", match[1]) if match[1] else match[0]
