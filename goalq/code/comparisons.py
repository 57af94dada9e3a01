"""Makes code fail where Python would misjudge an amount or a date in silence, as in `"1000.00" <= "200.00"`.

Many tools return amounts as text, and prompts show dates as text. Only calls are inserted, so each line keeps
its place after the prelude, and a comparison that passes means what it means in Python.
"""

import ast
import re
import sys
from collections.abc import Iterator
from functools import lru_cache

_PRELUDE = """\
_goalq_last = [None]
def _goalq_keep(value):
    _goalq_last[0] = value
    return value
def _goalq_number(text):
    try:
        return float(text.lstrip("$¥€£").replace(",", "")) if text[-1:].isdigit() else None
    except ValueError:
        return None
def _goalq_order(a, b):
    if isinstance(a, str) and isinstance(b, str) and (x := _goalq_number(a)) is not None:
        if (y := _goalq_number(b)) is not None and (x < y, x > y) != (a < b, a > b):
            raise TypeError(f"{a!r} and {b!r} are texts, and would not be ordered as numbers. Convert them")
    return _goalq_keep(b)
def _goalq_equal(a, b):
    for typed, other in () if type(a) is type(b) else ((a, b), (b, a)):
        if isinstance(other, (str, float)) and type(typed).__name__.endswith(("int", "Decimal", "date")):
            if typed != other and other in (str(typed), _goalq_number(str(typed))):
                raise TypeError(f"{a!r} and {b!r} are of different types, so never equal. Convert one")
    return _goalq_keep(b)
def _goalq_among(a, members):
    for member in () if a in members else members:
        _goalq_equal(a, member)
    return members
def _goalq_ranked(rank, *args, key=None, **options):
    texts = set()
    def noting(item):
        value = item if key is None else key(item)
        first = value[0] if isinstance(value, tuple) and value else value
        if isinstance(first, str):
            texts.add(first)
        return value
    result = rank(*args, key=noting, **options)
    ids = rank is sorted and key is None and not any("." in text for text in texts)
    if not ids and all(_goalq_number(text) is not None for text in texts):
        ordered = sorted(texts)
        for a, b in zip(ordered, ordered[1:]):
            if _goalq_number(a) > _goalq_number(b):
                _goalq_order(a, b)
    return result
def _goalq_rank(rank):
    return lambda *args, **options: _goalq_ranked(rank, *args, **options)
class _goalq_List:
    def __init__(self, items):
        self.items = items
    def sort(self, *args, **options):
        if not isinstance(self.items, list):
            return self.items.sort(*args, **options)
        ordered = _goalq_ranked(sorted, self.items, *args, **options)
        self.items.clear()
        self.items.extend(ordered)
"""
_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_RANKING = {"min", "max", "sorted"}


@lru_cache(maxsize=256)
def checked(code: str) -> tuple[str, int]:
    """Return the code with its comparisons checked, and the number of lines that now come before it."""
    try:
        wrapped = list(_wrapped(ast.parse(code)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # The sandbox reads a newer Python.
        wrapped = []
    if not wrapped:
        return code, 0
    # Of the calls that open in one place, the outermost was found first.
    marks = [(node.lineno, node.col_offset, 1, n, f"({call}") for n, (node, call) in enumerate(wrapped)]
    marks += [(node.end_lineno or 0, node.end_col_offset or 0, 0, 0, "))") for node, _ in wrapped]
    lines = [bytearray(line.encode()) for line in re.split(r"\r\n?|\n", code)]
    for line, column, _, _, text in sorted(marks, reverse=True):
        lines[line - 1][column:column] = text.encode()
    return _PRELUDE + b"\n".join(lines).decode(), _PRELUDE.count("\n")


def _wrapped(tree: ast.AST) -> Iterator[tuple[ast.expr, str]]:
    """Yield each expression that is to pass through a check, with the start of that call."""
    nodes = list(ast.walk(tree))
    own = {getattr(node, "name", None) or getattr(node, "arg", None) for node in nodes}
    own |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    # Python 3.11 does not know the places inside an f-string.
    texts = [node for node in nodes if isinstance(node, ast.JoinedStr) and sys.version_info < (3, 12)]
    quoted = {inner for node in texts for inner in ast.walk(node)}
    for node in (node for node in nodes if node not in quoted):
        match node:
            case ast.Compare(left, operators, rights) if all(isinstance(op, _ORDERINGS) for op in operators):
                yield left, "_goalq_keep("
                yield from ((right, "_goalq_order(_goalq_last[0], ") for right in rights)
            case ast.Compare(left, [ast.Eq() | ast.NotEq()], [right]) if _is_given(left) or _is_given(right):
                yield left, "_goalq_keep("
                yield right, "_goalq_equal(_goalq_last[0], "
            case ast.Compare(left, [ast.In() | ast.NotIn()], [ast.List() | ast.Tuple() | ast.Set() as right]):
                yield left, "_goalq_keep("
                yield right, "_goalq_among(_goalq_last[0], "
            case ast.Call(ast.Name(name) as function) if name in _RANKING - own:
                yield function, "_goalq_rank("
            case ast.Call(ast.Attribute(items, "sort")):
                yield items, "_goalq_List("


def _is_given(node: ast.expr) -> bool:
    """Whether it may be a number or a date that the author wrote. A join of two rows' fields stays fast."""
    written = isinstance(node, ast.Constant) and str(node.value)[:1].isdigit()
    return written or isinstance(node, ast.Name)
