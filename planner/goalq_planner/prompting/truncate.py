"""Cutting text to a number of characters, always with a word on what is left out."""

from collections.abc import Sequence

DEFAULT_CHARS = 24_000
"""Characters for all the results in one prompt: about 6,000 tokens of English."""

MIN_CHARS = 750

PARTIAL = "[Shown in part: "
"""Starts every line that sends the model to `read_result`."""


def clip(text: str, room: int) -> str:
    """The start and the end of a text that is too long. An error's cause is often at its end."""
    if len(text) <= room:
        return text
    kept = max(room - len(_gap(len(text))), 0)
    tail = kept // 4
    return text[: kept - tail] + _gap(len(text) - kept) + text[len(text) - tail :]


def label(text: str, room: int) -> str:
    """The start of a text on one line, where an ellipsis is word enough."""
    line = " ".join(text.split())
    return line if len(line) <= room else line[: max(room - 1, 0)] + "…"


def listing(lines: Sequence[str], room: int, noun: str, separator: str = "\n") -> str:
    """As many of the lines as fit, the longest of them clipped, and then a count of the rest."""
    each = max(fair_share([len(line) + len(separator) for line in lines], room), min(room // 2, 400))
    shown: list[str] = []
    for line in lines:
        shown.append(clip(line, each - len(separator)))
        room -= len(shown[-1]) + len(separator)
        if room < 0:
            shown[-1] = f"[{len(lines) - len(shown) + 1:,} more {noun} left out]"
            break
    return separator.join(shown)


def fair_share(sizes: Sequence[int], room: int) -> int:
    """The largest cap under which the sizes fit the room: small ones stay whole, and the others share."""
    left = room
    for index, size in enumerate(sorted(sizes)):
        share = left // (len(sizes) - index)
        if size > share:
            return share
        left -= size
    return room


def _gap(count: int) -> str:
    return f"[… {count:,} characters left out …]"
