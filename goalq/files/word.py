"""The text of a docx document: its body, tables, headers, footers, notes and comments."""

import re
from collections.abc import Iterator
from typing import Any

from docx2python import docx2python
from lxml import etree

from goalq.files import office
from goalq.files.document import Document

MAX_UNPACKED_BYTES = 20_000_000

_DELETED = re.compile(rb"<w:delText\b")
_TEXT_PART = re.compile(r"word/[^/]+\.xml")
_MOST_COLUMNS = 63
_SIGNS = {"noBreakHyphen": "-", "cr": "\n", "ptab": "\t"}
_MARKS = {"strike": "~~{}~~", "dstrike": "~~{}~~", "superscript": "^{}", "vanish": "[hidden: {}]"}
_BOXES = {
    ("Wingdings", "A8"): "☐",
    ("Wingdings", "FC"): "✓",
    ("Wingdings", "FD"): "☒",
    ("Wingdings", "FE"): "☑",
    ("Wingdings 2", "A3"): "☐",
    ("Wingdings 2", "52"): "☑",
}
_LINKS = {"r": "http://schemas.openxmlformats.org/officeDocument/2006/relationships"}


def read_word(name: str, data: bytes) -> Document:
    """Read a document as if its tracked changes were accepted. Raises InvalidInput."""
    parts = office.unpack(name, data, MAX_UNPACKED_BYTES)
    left_out = office.not_text(parts)
    if any(map(_DELETED.search, parts.values())):
        left_out.append("Text that was deleted with changes tracked was not read.")
    with office.reading(name):
        parts |= {path: _prepared(xml) for path, xml in parts.items() if _TEXT_PART.fullmatch(path)}
        with docx2python(office.pack(parts), duplicate_merged_cells=False) as document:
            sections = {
                "[header]\n": _lines(document.header),
                "": _lines(document.body),
                "[footer]\n": _lines(document.footer),
                "[notes]\n": _lines(document.footnotes + document.endnotes),
                "[comments]\n": _comments(parts.get("word/comments.xml")),
            }
            texts = {title: "\n".join(lines) for title, lines in sections.items()}
    return Document("\n\n".join(title + text for title, text in texts.items() if text), left_out)


def _prepared(xml: bytes) -> bytes:
    root = etree.fromstring(xml)
    # Each holds a second copy: of a text box, and of text that was moved with changes tracked.
    etree.strip_elements(root, "{*}Fallback", "{*}moveFrom")
    # A content control round a cell would split its row.
    etree.strip_elements(root, "{*}sdtPr", "{*}sdtEndPr")
    etree.strip_tags(root, "{*}sdt", "{*}sdtContent")
    _keep_columns(root)
    _spell_out(root)
    # The library needs this prefix at the root, where Word declares it and other programs may not.
    etree.cleanup_namespaces(root, _LINKS | root.nsmap, [*_LINKS, *filter(None, root.nsmap)])
    return bytes(etree.tostring(root))


def _keep_columns(root: Any) -> None:
    """Give each row all its cells. A table within a cell becomes that cell's paragraphs."""
    for inner in root.findall(".//{*}tc//{*}tbl"):
        for part in [*inner.iter("{*}tbl", "{*}tr", "{*}tc", "{*}tcPr", "{*}trPr")]:
            part.tag = _beside(part, "unwrapped")
    etree.strip_tags(root, "{*}unwrapped")
    for skipped in root.findall(".//{*}trPr/{*}gridBefore"):
        for _ in range(min(int(skipped.get(_beside(skipped, "val"), 0)), _MOST_COLUMNS)):
            skipped.getparent().addnext(cell := etree.Element(_beside(skipped, "tc")))
            etree.SubElement(cell, _beside(skipped, "p"))


def _spell_out(root: Any) -> None:
    """Write as text what the library would drop: 10² is not 102, and a price that is struck out is void."""
    for sign in [*root.iter(*(f"{{*}}{tag}" for tag in _SIGNS), "{*}sym")]:
        font, code = (sign.get(_beside(sign, name), "") for name in ("font", "char"))
        if text := _SIGNS.get(etree.QName(sign).localname) or _BOXES.get((font, code[-2:].upper())):
            sign.tag, sign.text = _beside(sign, "t"), text
    for style in root.iterfind(".//{*}r/{*}rPr/*"):
        value = style.get(_beside(style, "val"))
        marks = _MARKS.get(value if style.tag.endswith("}vertAlign") else etree.QName(style).localname)
        if marks and value not in ("0", "false", "off"):
            for text in style.getparent().itersiblings("{*}t"):
                text.text = marks.format(text.text or "")
    for reading in root.iterfind(".//{*}rt//{*}t"):
        reading.text = f"({reading.text or ''})"


def _beside(element: Any, name: str) -> str:
    """Return a name in the element's namespace."""
    return str(etree.QName(element, name))


def _comments(xml: bytes | None) -> Iterator[str]:
    """The library drops them all if one is not tied to a range of text."""
    for comment in etree.fromstring(xml or b"<none/>").iterfind("{*}comment"):
        paragraphs = ("".join(each.itertext("{*}t")) for each in comment.iter("{*}p"))
        yield f"{comment.get(_beside(comment, 'author'))}: {' '.join(paragraphs)}"


def _lines(tables: list[list[list[list[str]]]]) -> Iterator[str]:
    """The library gives paragraphs outside a table as a table of one cell."""
    for row in (row for table in tables for row in table):
        if len(row) == 1:
            yield from filter(str.strip, row[0])
        else:
            yield "| " + " | ".join(" ".join(cell).strip().replace("|", "\\|") for cell in row) + " |"
