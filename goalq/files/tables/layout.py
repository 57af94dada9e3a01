"""Tells a table's header and rows from the titles, totals and notes round them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from itertools import chain, product, repeat
from statistics import median_high

from goalq.errors import InvalidInput
from goalq.files.tables.cells import Cell, Line, cell_text, column_key, dates, numbers

HEAD = 50
"""The header is looked for in this many lines that are not empty."""

_YEAR = re.compile(r"(19|20)\d\d")
_TOTAL = re.compile(
    r"(?<![a-z])((grand |sub-? ?)?totals?|sum|(gesamt|zwischen)?summe|gesamt|totale|totaal|average"
    r"|razem|suma|somme|toplam|итого|всего|합계|총계|[合总總小共累] *[计計]|^[计計]$|总[和额]|汇总|平均值?)"
    r"(?![a-z])\s*([:：(（].*)?",
    re.IGNORECASE,
)
_NOTE = re.compile(r"\(\d+ rows?\b|(notes?|source|备?注|说明|制表人?|审核人?) ?[:：]", re.IGNORECASE)
_EMAIL = re.compile(r"\S+@\S+\.\w+")


def listed(numbers: Sequence[int]) -> str:
    """The numbers of some lines, for a message."""
    return ", ".join(map(str, numbers[:10])) + ", ..." * (len(numbers) > 10)


def matches(line: Line, wanted: set[str]) -> int:
    """How many of the wanted columns a line names."""
    return len(wanted & {column_key(cell_text(cell)[:200]) for cell in line.cells}) if wanted else 0


def find_header(head: Sequence[Line], wanted: set[str], place: Callable[[int], str]) -> Line:
    """Return the line with the most wanted columns, or else the first that is as wide as the table."""
    best = max(head, key=lambda line: (matches(line, wanted), line.filled))
    if matches(best, wanted):
        return best
    usual = median_high(line.filled for line in head)
    # A column of row labels, such as pandas' index, often has no name.
    start = min(next(n for n, cell in enumerate(line.cells) if cell != "") for line in head)
    header = next(line for line in head if line.filled + (line.cells[start : start + 1] == [""]) >= usual)
    below = head[head.index(header) :]
    for before, line, after in zip(below, below[1:], below[2:], strict=False):
        is_set_apart = line.number > before.number + 1 and line.filled == header.filled
        is_wider = line.filled > header.filled + (header.cells[start : start + 1] == [""])
        is_names = not _has_figures(line) and line.cells != header.cells
        if is_names and (is_wider or (is_set_apart and _has_figures(after))):
            raise InvalidInput(
                f"{place(header.number)}: this could be the header, and so could {line.number}. "
                "Give the read option header_row."
            )
    if any(map(_is_data, header.cells, chain(below[1].cells if below[1:] else (), repeat("")))):
        raise InvalidInput(
            f"{place(header.number)}: this looks like data, not names of columns. "
            "Give the read option header_row, which is 0 if there is none."
        )
    return header


def _is_data(cell: Cell, below: Cell) -> bool:
    """A year or a date can name a column of amounts."""
    text = cell_text(cell)
    is_number = numbers(text) and not _YEAR.fullmatch(text)
    return bool(is_number or _EMAIL.fullmatch(text) or (dates(text) and dates(cell_text(below))))


def not_rows(lines: Sequence[Line], width: int, place: Callable[[int], str]) -> Iterator[tuple[int, str]]:
    """Yield the number of each line of units, totals or notes, and what it is. Raises InvalidInput."""
    if width < 2:
        return
    if len(lines) > 1 and _is_units(*lines[:2]):
        yield lines[0].number, "a row of units"
        lines = lines[1:]
    end = len(lines)
    while end and lines[end - 1].filled == 1 and not _has_figures(lines[end - 1]):
        end -= 1
    if not (0 < end < len(lines) and lines[end].number > lines[end - 1].number + 1):
        end = len(lines)
    while end and _NOTE.match(cell_text(lines[end - 1].cells[0])) and not _has_figures(lines[end - 1]):
        end -= 1
    yield from ((number, "a row of totals") for number in _totals(lines[:end], width, place))
    yield from ((line.number, "a note below the table") for line in lines[end:])


def _totals(lines: Sequence[Line], width: int, place: Callable[[int], str]) -> Iterator[int]:
    """Yield the lines that add up, and have a word for totals in their label or come last with none."""
    labels = {line.number: next(cell for cell in line.cells if cell != "") for line in lines}
    named = {number for number, label in labels.items() if isinstance(label, str) and _TOTAL.fullmatch(label)}
    bare = {last.number for last in lines[2:][-1:] if last.cells[0] == "" and _is_figure(labels[last.number])}
    worded = {n for n, label in labels.items() if isinstance(label, str) and _TOTAL.search(label)}
    hinted = bare | worded
    # By column and decimal mark: the sums of all rows, and of those since the last subtotal.
    sums: list[defaultdict[tuple[int, str], Decimal]] = [defaultdict(Decimal), defaultdict(Decimal)]
    for line in lines if hinted else ():
        found, is_last = _figures(line), line is lines[-1]
        is_named = line.number in named and _has_digits(line) and (is_last or line.filled < width)
        if line.number in hinted and any(_adds_up(found, each) for each in sums):
            sums[1].clear()
            yield line.number
        elif is_named or (is_last and line.number in worded and _has_a_sum(found, sums[0])):
            raise InvalidInput(
                f"{place(line.number)}: {labels[line.number]!r} starts a row of totals. Remove it."
            )
        else:
            for each, (key, value) in product(sums, found.items()):
                each[key] += value


def _figures(line: Line) -> dict[tuple[int, str], Decimal]:
    return {(n, mark): v for n, cell in enumerate(line.cells) for mark, v in numbers(cell_text(cell)).items()}


def _has_digits(line: Line) -> bool:
    return any(character.isdecimal() for cell in line.cells for character in cell_text(cell))


def _is_units(line: Line, below: Line) -> bool:
    under = [figure for cell, figure in zip(line.cells, below.cells, strict=True) if cell != ""]
    return line.filled < below.filled and not _has_figures(line) and all(map(_is_figure, under))


def _adds_up(found: Mapping[tuple[int, str], Decimal], sums: Mapping[tuple[int, str], Decimal]) -> bool:
    equal = {column for (column, mark), value in found.items() if value == sums[column, mark]}
    return any(found.values()) and equal == {column for column, _ in found}


def _has_a_sum(found: Mapping[tuple[int, str], Decimal], sums: Mapping[tuple[int, str], Decimal]) -> bool:
    return any(value and value == sums[key] for key, value in found.items())


def _has_figures(line: Line) -> bool:
    return any(map(_is_figure, line.cells))


def _is_figure(cell: Cell) -> bool:
    return isinstance(cell, int | Decimal | date) or bool(numbers(cell) or dates(cell))
