"""The text of a file, in whichever encoding an editor or a Windows shell saved it."""

import json
import re

from goalq.errors import InvalidInput

# Western text has its accents one or two at a time, beside plain letters. Chinese comes in runs.
_ACCENTS = re.compile(rb"[A-Za-z][\x80-\xff]{1,2}(?![\x80-\xff])|(?<![\x80-\xff])[\x80-\xff]{1,2}[A-Za-z]")
_RUN = re.compile(rb"[\x80-\xff]{3}")


def decode(raw: bytes, name: str) -> str:
    """Read Unicode, GB18030 or Windows-1252. A legacy encoding is used only where it is evident."""
    encoding = json.detect_encoding(raw)
    try:
        text = raw.decode(encoding)
    except UnicodeDecodeError as error:
        legacy = _legacy(raw) if encoding == "utf-8" else None
        if legacy is None:
            line = error.object[: error.start].decode(encoding, errors="replace").count("\n") + 1
            raise InvalidInput(f"{name}, line {line}: this is not UTF-8 text; save it as UTF-8.") from None
        text = legacy
    # Joining or converting files can leave more than one byte-order mark.
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _legacy(raw: bytes) -> str | None:
    """UTF-8 with a damaged byte must not pass for either. GB18030 often looks like its 2-byte forms."""
    as_utf8 = _foreign(raw.decode(errors="ignore"))
    long_forms = sum(character >= "\u0800" for character in as_utf8)
    if long_forms > raw.decode(errors="replace").count("\ufffd"):
        return None
    chinese = _attempt(raw, "gb18030")
    if chinese and _is_everyday_chinese(chinese):
        return chinese if _RUN.search(raw) or not _ACCENTS.search(raw) else None
    return None if as_utf8 or _RUN.search(raw) else _attempt(raw, "cp1252")


def _is_everyday_chinese(text: str) -> bool:
    """Almost any bytes are valid GB18030, but those of other encodings come out as rare characters."""
    foreign = _foreign(text)
    rare = foreign.encode("gb2312", errors="replace").count(b"?")
    return 5 * rare <= len(foreign)


def _foreign(text: str) -> str:
    return re.sub(r"[\x00-\x7f]+", "", text)


def _attempt(raw: bytes, encoding: str) -> str | None:
    try:
        return raw.decode(encoding)
    except UnicodeDecodeError:
        return None
