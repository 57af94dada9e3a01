"""Size limits. Input past one is refused at once, with a message that names the limit."""

from typing import Any

from goalq.errors import LimitExceeded

GOAL_BYTES = 100_000
REQUEST_BYTES = 5_000_000
SIGNAL_PAYLOAD_BYTES = 1_000_000
STEPS = 5_000
NESTING = 64


def check_goal_text(text: str) -> None:
    """Raise LimitExceeded if a goal's text is too long."""
    size = len(text.encode(errors="replace"))
    if size > GOAL_BYTES:
        raise LimitExceeded(f"The goal text is {size:,} bytes; the limit on goal text is 100 kB.")


def check_step_count(count: int) -> None:
    """Raise LimitExceeded if a plan has too many steps."""
    if count > STEPS:
        raise LimitExceeded(f"The plan has {count:,} steps; the limit is {STEPS:,} steps.")


def check_value(value: Any, what: str, most: int = REQUEST_BYTES) -> None:
    """Refuse data that is too deep or too large.

    A part that is referred to many times (a YAML alias) counts each time. The walk stops at the
    first limit passed, so it is quick on a value that unfolds to any size or contains itself.
    """
    size = 0
    stack = [(value, 1)]
    while stack:
        item, depth = stack.pop()
        if isinstance(item, dict | list | tuple | set | frozenset):
            if depth > NESTING:
                raise LimitExceeded(f"{what} is nested too deeply; the limit on nesting is {NESTING}.")
            parts = [*item, *item.values()] if isinstance(item, dict) else item
            size += 1 + len(parts)
            stack.extend((part, depth + 1) for part in parts)
        else:
            size += len(item.encode(errors="replace")) + 2 if isinstance(item, str) else 1
        if size > most:
            limit = f"the limit on its size, written out in full, is {most // 10**6} MB"
            raise LimitExceeded(f"{what} is too large; {limit}.")
