"""Escapes control characters, so that text from users, models and tools cannot steer a terminal."""

import re

# Controls but for tab and line feed, and the marks that reorder or break a line.
CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_controls(text: str) -> str:
    """Replace control characters with escapes. They are not dropped, so that an approver sees them."""
    return CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))
