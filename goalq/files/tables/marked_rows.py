"""The rows of a workbook that a person sees otherwise than their values say."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from xml.etree import ElementTree

from goalq.files.tables.styles import Styles

_HIDDEN = re.compile(rb'<(?:\w+:)?row\b(?=[^>]* hidden="(?:1|true)")[^>]* r="(\d+)"')
_STYLED = rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>]* s="(%s)"[^>]*(?<!/)>'


def marked_rows(parts: Mapping[str, bytes], styles: Styles) -> dict[str, dict[int, str]]:
    """Return how each such row is marked, by the name of its sheet and its number."""
    book, links = (
        ElementTree.fromstring(parts.get(path, b"<none/>"))
        for path in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    )
    targets = {link.get("Id"): str(PurePosixPath("/xl", link.get("Target", "")))[1:] for link in links}
    return {
        sheet.get("name", ""): dict(_marks(parts.get(targets.get(link, ""), b""), styles))
        for sheet in book.iterfind("{*}sheets/*")
        for attribute, link in sheet.items()
        if attribute.endswith("}id")
    }


def _marks(xml: bytes, styles: Styles) -> Iterator[tuple[int, str]]:
    yield from ((int(row), "hidden") for row in _HIDDEN.findall(xml))
    mixed = styles.currencies if len(set(styles.currencies.values())) > 1 else {}
    if not (watched := [*styles.struck_out, *mixed]):
        return
    first: dict[bytes, str] = {}
    for cell in re.finditer(_STYLED % b"|".join(watched), xml):
        column, row, style = cell.groups()
        if style in styles.struck_out:
            yield int(row), "struck out"
        elif first.setdefault(column, mixed[style]) != mixed[style]:
            yield int(row), f"in {mixed[style]}, below {first[column]}"
