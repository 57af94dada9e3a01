"""The text of a docx document: its body, tables, headers, footers, notes and comments."""

import re
from collections.abc import Iterator

from docx2python import docx2python
from lxml import etree

from goalq.files import office
from goalq.files.document import Document

MAX_UNPACKED_BYTES = 20_000_000

_DELETED = re.compile(rb"<w:delText\b")
_TEXT_PART = re.compile(r"word/[^/]+\.xml")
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
    # The library needs this prefix at the root, where Word declares it and other programs may not.
    etree.cleanup_namespaces(root, _LINKS | root.nsmap, [*_LINKS, *filter(None, root.nsmap)])
    return bytes(etree.tostring(root))


def _comments(xml: bytes | None) -> Iterator[str]:
    """The library drops them all if one is not tied to a range of text."""
    for comment in etree.fromstring(xml or b"<none/>").iterfind("{*}comment"):
        paragraphs = ("".join(each.itertext("{*}t")) for each in comment.iter("{*}p"))
        yield f"{comment.get(comment.tag.replace('}comment', '}author'))}: {' '.join(paragraphs)}"


def _lines(tables: list[list[list[list[str]]]]) -> Iterator[str]:
    """The library gives paragraphs outside a table as a table of one cell."""
    for row in (row for table in tables for row in table):
        if len(row) == 1:
            yield from filter(str.strip, row[0])
        else:
            yield "| " + " | ".join(" ".join(cell).strip().replace("|", "\\|") for cell in row) + " |"
