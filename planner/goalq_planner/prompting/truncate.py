"""Truncates text to a number of characters, and says what is left out."""

from collections.abc import Sequence

DEFAULT_CHARS = 24_000
"""Characters for all the results in one prompt: about 6,000 tokens of English."""

MIN_CHARS = 750

PARTIAL = "[Shown in part: "
"""Starts every line that sends the model to `read_result`."""


def clip(text: str, max_chars: int) -> str:
    """Shorten a text by cutting out its middle, since an error's cause is often at its end."""
    if len(text) <= max_chars:
        return text
    kept = max(max_chars - len(_gap(len(text))), 0)
    tail = kept // 4
    return text[: kept - tail] + _gap(len(text) - kept) + text[len(text) - tail :]


def label(text: str, max_chars: int) -> str:
    """Put the start of a text on one line, ending with an ellipsis if it is cut."""
    line = " ".join(text.split())
    return line if len(line) <= max_chars else line[: max(max_chars - 1, 0)] + "…"


def listing(lines: Sequence[str], max_chars: int, noun: str, separator: str = "\n") -> str:
    """Join as many lines as fit, clipping the longest, and end with a count of the rest."""
    shown = fitted(lines, max_chars, separator)
    rest = [f"[{len(lines) - len(shown):,} more {noun} left out]"] if len(shown) < len(lines) else []
    return separator.join(shown + rest)


def fitted(lines: Sequence[str], max_chars: int, separator: str = "\n") -> list[str]:
    """Return the first lines, as many as fit, with the longest clipped."""
    each = max(
        fair_share([len(line) + len(separator) for line in lines], max_chars), min(max_chars // 2, 400)
    )
    shown: list[str] = []
    for line in lines:
        clipped = clip(line, each - len(separator))
        max_chars -= len(clipped) + len(separator)
        if max_chars < 0:
            break
        shown.append(clipped)
    return shown


def fair_share(sizes: Sequence[int], max_chars: int) -> int:
    """Return the largest cap under which the sizes total at most `max_chars`. Small ones stay whole."""
    left = max_chars
    for index, size in enumerate(sorted(sizes)):
        share = left // (len(sizes) - index)
        if size > share:
            return share
        left -= size
    return max_chars


def _gap(count: int) -> str:
    return f"[… {count:,} characters left out …]"
