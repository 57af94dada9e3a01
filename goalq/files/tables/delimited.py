"""Splits the text of a CSV or TSV file into lines of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from goalq.errors import InvalidInput
from goalq.files.tables.cells import Line, tidy
from goalq.files.tables.layout import HEAD, matches

_SEPARATORS = ",;\t|"
_EXCEL_HINT = re.compile(r'\A"?sep=(.)"?.?(?=\n)')
# Exports write ="007" so that a spreadsheet keeps the zeros.
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"')
_RULE = re.compile(r"(:?-{3,}:?)?")
_FENCE = re.compile(r"\A\s*```\w*(\n.*\n)```\s*\Z", re.DOTALL)


def read_lines(name: str, text: str, separator: str | None, wanted: set[str]) -> Iterator[Line]:
    """Yield the records that are not empty. Raises InvalidInput."""
    # The module has one limit for the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    text = _FENCE.sub(r"\1", io.StringIO(text.lstrip("\ufeff"), None).read())
    if hint := _EXCEL_HINT.match(text):
        separator, text = separator or hint[1], text[hint.end() :]
    chosen = separator or _find_separator(name, text, wanted)
    quoted = _has_quoting(name, text, chosen, stated=separator is not None)
    return (line for line, _ in _records(name, text, chosen, quoted=quoted))


def _find_separator(name: str, text: str, wanted: set[str]) -> str:
    """Choose the one that gives the most wanted columns, then the most lines of one width."""
    scores = {}
    for separator in _SEPARATORS:
        head = _head(name, text, separator)
        width, lines = _usual_width(head)
        found = max((matches(line, wanted) for line in head), default=0)
        scores[separator] = (found, lines if width > 1 else 0, width)
    best, rival = sorted(scores, key=scores.__getitem__, reverse=True)[:2]
    if scores[best] == scores[rival] and scores[best][1]:
        raise InvalidInput(
            f"{name} could have {best!r} or {rival!r} between its cells. Give the read option separator."
        )
    return best


def _head(name: str, text: str, separator: str) -> list[Line]:
    head = []
    # Quoted cells are not valid under another separator. A real fault is met again among the rows.
    with suppress(InvalidInput):
        for line, _ in islice(_records(name, text, separator, quoted=separator != "\t"), HEAD):
            head.append(line)
    return head


def _usual_width(head: list[Line]) -> tuple[int, int]:
    """Return the commonest number of cells, and how many lines have it."""
    return max(Counter(len(line.cells) for line in head).items(), key=lambda w: w[::-1], default=(0, 0))


def _has_quoting(name: str, text: str, separator: str, *, stated: bool) -> bool:
    """Whether quotes enclose cells. They do in CSV, but many programs write TSV in which they are text."""
    if '"' not in text:
        return True
    is_tsv, width = separator == "\t", _usual_width(_head(name, text, separator))[0]
    written = text.split("\n")
    try:
        for line, last in _records(name, text, separator, quoted=True):
            spanned = written[line.number - 1 : last]
            rows = len(spanned) > 1 and width > 1 and all(s.count(separator) == width - 1 for s in spanned)
            # Two lines of two cells are too often an address.
            if rows and (is_tsv or (len(spanned) + width > 4 and not stated)):
                raise InvalidInput(
                    f"{name}, line {line.number}: a quote joins it to line {last}, though each line looks "
                    "like a row. Check its quotes. If it is one cell, give the read option separator."
                )
    except InvalidInput:
        if is_tsv:
            return False
        raise
    return True


def _cell(text: str) -> str:
    return tidy(kept[1] if text[:1] == "=" and (kept := _KEPT_AS_TEXT.fullmatch(text)) else text)


def _records(name: str, text: str, separator: str, *, quoted: bool) -> Iterator[tuple[Line, int]]:
    """Yield each record that is not empty, with the line on which it ends."""
    reader = csv.reader(
        (line[0] for line in re.finditer(r".*\n|.+", text)),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    number = 1
    try:
        for record in reader:
            # Markdown and SQL clients draw a line under the header.
            if not all(map(_RULE.fullmatch, cells := [*map(_cell, record)])):
                yield Line(number, [*cells]), reader.line_num
            number = reader.line_num + 1
    except csv.Error as error:
        raise InvalidInput(f"{name}, line {number}: not valid CSV ({error}). Check its quotes.") from None
