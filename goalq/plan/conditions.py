"""A step's `when`: references and literals under comparisons, `in`, `and`, `or` and `not`.

Only the text that the plan's author wrote is parsed. A reference's value is looked up while the syntax
tree is walked, so no result can change what the expression means.
"""

import ast
import json
import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from goalq.errors import JobFailed
from goalq.plan.models import Step
from goalq.plan.references import ITEM, REFERENCE, fill_in, names_under, resolve
from goalq.serialization.json_codec import as_text
from goalq.validation import describe_value

MAX_CHARACTERS = 10_000
MAX_DEPTH = 50

_STRING_OR_REFERENCE = re.compile(rf"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|{REFERENCE.pattern}""")
_WORDS = {"true": True, "false": False, "null": None}
_ORDERINGS: dict[type[ast.cmpop], Callable[[Any, Any], bool]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_SYNTAX = "Use references, numbers, 'quoted text', lists, true, false, null, comparisons, in, and, or and not"


class BadCondition(JobFailed):
    """A `when` cannot be parsed, or compares values that have no order."""

    def __init__(self, message: str) -> None:
        super().__init__("bad_condition", message)


class Condition:
    """A parsed `when`. Raises BadCondition, which names the place of the first error."""

    def __init__(self, text: str) -> None:
        self._text = text.strip()
        if not 0 < len(self._text) <= MAX_CHARACTERS:
            raise BadCondition(f"it needs 1 to {MAX_CHARACTERS:,} characters")
        self._references: dict[int, str] = {}
        self._source = re.sub(r"\s*\n\s*", _spaces, _STRING_OR_REFERENCE.sub(self._placeholder, self._text))
        try:
            self._tree = ast.parse(self._source, mode="eval").body
        except SyntaxError as error:
            place = error.offset or len(self._text)
            raise BadCondition(f"{error.msg.rstrip('.')} at character {place}. {_SYNTAX}") from None
        except (ValueError, RecursionError, MemoryError):
            raise BadCondition(f"it cannot be parsed. {_SYNTAX}") from None
        self._check(self._tree, 0)

    def holds(self, values: Mapping[str, Any]) -> bool:
        """Evaluate the condition. `values` has what its references name."""
        return _is_true(self._value(self._tree, values))

    def _placeholder(self, match: re.Match[str]) -> str:
        """Stand in for a reference with a name of the same length, so that places stay right."""
        if not match[0].startswith("$"):
            return match[0]
        self._references[match.start() + 1] = match[0]
        return "(_)".ljust(len(match[0]))

    def _place(self, node: ast.expr) -> int:
        return len(self._source.encode()[: node.col_offset].decode())

    def _check(self, node: ast.expr, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise BadCondition(f"it is nested more than {MAX_DEPTH} deep")
        for operand in self._operands(node):
            self._check(operand, depth + 1)

    def _operands(self, node: ast.expr) -> Iterator[ast.expr]:
        match node:
            case ast.Constant(str() | int() | float() | None):
                pass
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float())):
                pass
            case ast.Name(name):
                if name not in _WORDS and self._place(node) not in self._references:
                    advice = f"Write '{name}' for the text, or ${{{name}}} for a step's result"
                    raise BadCondition(f"{name} at character {self._place(node) + 1} is unknown. {advice}")
            case ast.BoolOp() | ast.Compare() | ast.List() | ast.Tuple() | ast.UnaryOp(ast.Not()):
                yield from (part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr))
            case ast.Dict(keys, values) if all(isinstance(key, ast.Constant) for key in keys):
                yield from (part for part in (*keys, *values) if part)
            case _:
                place = self._place(node)
                piece = self._text[place : place + 40]
                raise BadCondition(f"{piece!r} at character {place + 1} is not allowed. {_SYNTAX}")

    def _value(self, node: ast.expr, values: Mapping[str, Any]) -> Any:
        match node:
            case ast.Constant(str(text)):
                return as_text(resolve(text, values))
            case ast.Name(name):
                return (
                    _WORDS[name] if name in _WORDS else resolve(self._references[self._place(node)], values)
                )
            case ast.BoolOp(op, parts):
                combine = all if isinstance(op, ast.And) else any
                return combine(_is_true(self._value(part, values)) for part in parts)
            case ast.UnaryOp(ast.Not(), operand):
                return not _is_true(self._value(operand, values))
            case ast.Compare(first, ops, others):
                sides = [self._value(side, values) for side in (first, *others)]
                return all(map(_compare, sides, ops, sides[1:]))
            case ast.List(items) | ast.Tuple(items):
                return [self._value(item, values) for item in items]
            case ast.Dict(keys, items):
                pairs = zip(keys, items, strict=True)
                return {ast.literal_eval(key): self._value(item, values) for key, item in pairs if key}
        return ast.literal_eval(node)


def applies_to_items(step: Step) -> bool:
    """Whether the step's `when` is decided for each item of its `for_each`, and not once for the step."""
    return step.for_each is not None and bool(names_under(ITEM, step.when))


def fill_in_condition(text: str, head: str, data: Any) -> str:
    """Replace the condition's references to `head` with literals, so that the values stay data."""

    def fill(match: re.Match[str]) -> str:
        if not names_under(head, match[0]):
            return match[0]
        if match[0].startswith("$"):
            return repr(fill_in(match[0], head, data))
        return repr(as_text(fill_in(ast.literal_eval(match[0]), head, data)))

    return _STRING_OR_REFERENCE.sub(fill, text)


def _spaces(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _from_text(value: Any) -> Any:
    """Read text as the JSON value that it spells, if any. A task's result and a CSV cell are always text."""
    if not isinstance(value, str):
        return value
    if (word := value.strip().lower()) in _WORDS:
        return _WORDS[word]
    try:
        parsed = json.loads(value)
    except (ValueError, RecursionError):
        return value
    return value if isinstance(parsed, float) and not math.isfinite(parsed) else parsed


def _is_true(value: Any) -> bool:
    return bool(_from_text(value))


def _alike(left: Any, right: Any) -> tuple[Any, Any]:
    """Compare two texts as texts. Beside any other value, a text is read as JSON."""
    both_text = isinstance(left, str) and isinstance(right, str)
    return (left, right) if both_text else (_from_text(left), _from_text(right))


def _equal(left: Any, right: Any) -> bool:
    left, right = _alike(left, right)
    return bool(left == right) and isinstance(left, bool) == isinstance(right, bool)


def _compare(left: Any, op: ast.cmpop, right: Any) -> bool:
    if isinstance(op, ast.In | ast.NotIn):
        return _contains(right, left) == isinstance(op, ast.In)
    if type(op) not in _ORDERINGS:
        return _equal(left, right) == isinstance(op, ast.Eq | ast.Is)
    left, right = _alike(left, right)
    if left is None or right is None:
        return False
    try:
        return _ORDERINGS[type(op)](left, right)
    except TypeError:
        raise BadCondition(f"it cannot order {describe_value(left)} and {describe_value(right)}") from None


def _contains(container: Any, item: Any) -> bool:
    if isinstance(parsed := _from_text(container), list | dict):
        return any(_equal(item, member) for member in parsed)
    if isinstance(container, str):
        return item is not None and as_text(item) in container
    if container is None:
        return False
    raise BadCondition(f"`in` needs a list, an object or text, but has {describe_value(container)}")
