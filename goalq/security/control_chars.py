"""Text from users, models and tools must not be able to steer the terminal that shows it."""

import re

# Controls but for tab and line feed, and the marks that reorder or break a line.
CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_controls(text: str) -> str:
    """Controls are spelled out rather than dropped, so that an approver sees all that is there."""
    return CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))
