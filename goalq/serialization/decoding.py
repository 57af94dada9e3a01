"""Turning the bytes of a file or a web page into text."""

import codecs
import io
import re
from itertools import islice

from goalq.errors import InvalidInput, NeedsReadOption

_MARKUP_OR_WIDE = re.compile(rb"\s*<|\xff\xfe|\xfe\xff")
_WORD_BEYOND_ASCII = re.compile(rb"(?<![A-Za-z])[A-Za-z]*+[\x80-\xff][0-9@-\xff]*+")
_WORDS_SAMPLED = 20_000


def decode(
    raw: bytes,
    name: str,
    *,
    encoding: str | None = None,
    keep_newlines: bool = False,
    truncated: bool = False,
) -> str:
    """Return the text of `raw`, in `encoding` or the one that chardet finds, with "\\n" for every line end.

    If `truncated`, the last character may be incomplete. Raises InvalidInput, which starts with `name`.
    """
    refusal = NeedsReadOption if encoding else InvalidInput
    encoding = encoding or _detect(raw, name)
    try:
        text = codecs.getincrementaldecoder(encoding)().decode(raw, final=not truncated)
    except UnicodeError as error:
        line = raw.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise refusal(
            f"{name}, line {line}: this is binary, damaged, or not in {encoding}. "
            "Give its encoding, or save it as UTF-8."
        ) from None
    # Joining or converting files can leave more than one byte-order mark.
    return io.StringIO(text.lstrip("\ufeff"), newline="" if keep_newlines else None).read()


def _detect(raw: bytes, name: str) -> str:
    """Return chardet's answer, unless it has more confidence in other readings than in that one."""
    import chardet

    # Figures say nothing of the encoding, and in a table they drown the few words that do.
    words = b",".join(word[0] for word in islice(_WORD_BEYOND_ASCII.finditer(raw), _WORDS_SAMPLED))
    sample = raw if not words or _MARKUP_OR_WIDE.match(raw) or b"\0" in raw else words
    guesses = chardet.detect_all(
        sample, ignore_threshold=True, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True
    )
    readings: dict[str, tuple[str, float]] = {}
    for guess in guesses:
        encoding = guess["encoding"] or "utf-8"
        readings.setdefault(sample.decode(encoding, "replace"), (encoding, guess["confidence"]))
    (best, confidence), *others = readings.values()
    if confidence < sum(other for _, other in others):
        raise NeedsReadOption(
            f"{name} could be in {best}, {others[0][0]} or another encoding. "
            "Give its encoding, or save it as UTF-8."
        )
    return best
