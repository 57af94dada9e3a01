"""Turning the bytes of a file or a web page into text."""

import codecs
import io

from goalq.errors import InvalidInput, NeedsReadOption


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
    used = encoding or _detect(raw, name)
    try:
        text = codecs.getincrementaldecoder(used)().decode(raw, final=not truncated)
    except UnicodeError as error:
        line = raw.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise (NeedsReadOption if encoding else InvalidInput)(
            f"{name}, line {line}: this is binary, damaged, or not in {used}. "
            "Give its encoding, or save it as UTF-8."
        ) from None
    # Joining or converting files can leave more than one byte-order mark.
    return io.StringIO(text.lstrip("\ufeff"), newline="" if keep_newlines else None).read()


def _detect(raw: bytes, name: str) -> str:
    import chardet

    # Plain ASCII can pass for the two that are excluded.
    found = chardet.detect(
        raw, max_bytes=len(raw) + 1, prefer_superset=True, exclude_encodings=("utf-7", "hz")
    )
    if raw and found["encoding"] and found["confidence"] <= chardet.MINIMUM_THRESHOLD:
        raise NeedsReadOption(
            f"{name} could be in several encodings. Give its encoding, such as gbk or cp1252, "
            "or save it as UTF-8."
        )
    return found["encoding"] or "utf-8"
