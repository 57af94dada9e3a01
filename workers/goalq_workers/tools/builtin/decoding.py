"""Text from bytes whose encoding may be unknown or wrongly named."""

import codecs

_MARKS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
# Pages that name these use the larger set, as browsers know.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "iso8859-1": "cp1252", "ascii": "utf-8"}


def decode(data: bytes, encoding: str | None = None, *, whole: bool = True) -> str:
    """By byte-order mark, else `encoding`, else UTF-8, else GB18030. Unless `whole`, the end may be cut."""
    if named := next((name for mark, name in _MARKS.items() if data.startswith(mark)), encoding):
        name = codecs.lookup(named).name
        return data.decode(_SUPERSETS.get(name, name), "replace")
    if b"\0" not in data:
        for guess in ("utf-8", "gb18030"):
            try:
                return codecs.getincrementaldecoder(guess)().decode(data, final=whole)
            except UnicodeDecodeError:
                continue
    raise ValueError("The content is binary, or text in an encoding other than UTF-8 and GBK.")


def is_encoding(name: str) -> bool:
    try:
        b"text".decode(name, "replace")
    except (LookupError, ValueError):
        return False
    return True
