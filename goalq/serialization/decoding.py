"""Turning the bytes of a file or a web page into text."""

import codecs
import io

from goalq.errors import InvalidInput

# A few characters fit several legacy encodings. A close call goes to those that most of our users have.
_WEIGHTS = {"gb18030": 2, "cp1252": 2}
_MIN_CONFIDENCE = 0.005


def decode(raw: bytes, name: str, *, keep_newlines: bool = False, truncated: bool = False) -> str:
    """Return the text of `raw`, in the encoding that chardet finds, with "\\n" for every line ending.

    If `truncated`, the last character may be incomplete. Raises InvalidInput, which starts with `name`.
    """
    import chardet

    guesses = chardet.detect_all(
        raw,
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(raw) + 1,
        compat_names=False,
    )
    best = max(guesses, key=lambda guess: guess["confidence"] * _WEIGHTS.get(guess["encoding"] or "", 1))
    encoding = best["confidence"] >= _MIN_CONFIDENCE and best["encoding"]
    try:
        text = codecs.getincrementaldecoder(encoding or "utf-8")().decode(raw, final=not truncated)
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise InvalidInput(
            f"{name}, line {line}: this is binary, damaged, or in an unknown encoding; save it as UTF-8."
        ) from None
    # Joining or converting files can leave more than one byte-order mark.
    return io.StringIO(text.lstrip("\ufeff"), newline="" if keep_newlines else None).read()
