"""A step's `when`: references and literals under comparisons, `in`, `and`, `or` and `not`.

Only the text that the plan's author wrote is parsed. A reference's value is looked up while the syntax
tree is walked, so no result can change what the expression means.
"""

import ast
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from goalq.errors import JobFailed
from goalq.plan import comparison
from goalq.plan.models import Step
from goalq.plan.references import ITEM, REFERENCE, fill_in, names_under, resolve
from goalq.serialization.json_codec import as_text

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
Resolver = Callable[[str], Any]

_SYNTAX = "Use references, numbers, 'quoted text', lists, true, false, null, comparisons, in, and, or and not"


class BadCondition(JobFailed):
    """A `when` cannot be parsed, or cannot read one of its values."""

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
        return self.holds_with(lambda text: resolve(text, values))

    def holds_with(self, resolver: Resolver) -> bool:
        """Evaluate the condition, with a function that fills in a text's references."""
        return self._is_true(self._tree, resolver)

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

    def _value(self, node: ast.expr, values: Resolver) -> Any:
        match node:
            case ast.Constant(str(text)):
                # With the space, a quoted reference is filled in as text.
                return values(f" {text}")[1:]
            case ast.Name(name):
                return _WORDS[name] if name in _WORDS else values(self._references[self._place(node)])
            case ast.BoolOp(op, parts):
                combine = all if isinstance(op, ast.And) else any
                return combine(self._is_true(part, values) for part in parts)
            case ast.UnaryOp(ast.Not(), operand):
                return not self._is_true(operand, values)
            case ast.Compare(first, ops, others):
                sides = [self._value(side, values) for side in (first, *others)]
                with self._naming(node):
                    return all(map(_compare, sides, ops, sides[1:]))
            case ast.List(items) | ast.Tuple(items):
                return [self._value(item, values) for item in items]
            case ast.Dict(keys, items):
                pairs = zip(keys, items, strict=True)
                return {ast.literal_eval(key): self._value(item, values) for key, item in pairs if key}
        return ast.literal_eval(node)

    def _is_true(self, node: ast.expr, values: Resolver) -> bool:
        with self._naming(node):
            return comparison.is_true(self._value(node, values))

    @contextmanager
    def _naming(self, node: ast.expr) -> Iterator[None]:
        """Refuse an unreadable value by the references in this part of the condition."""
        try:
            yield
        except comparison.Unreadable as error:
            places = (self._place(part) for part in ast.walk(node) if isinstance(part, ast.Name))
            names = " and ".join(self._references[place] for place in places if place in self._references)
            raise BadCondition(f"in {names}, {error}" if names else str(error)) from None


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


def _compare(left: Any, op: ast.cmpop, right: Any) -> bool:
    if isinstance(op, ast.In | ast.NotIn):
        return comparison.contains(right, left) == isinstance(op, ast.In)
    if type(op) not in _ORDERINGS:
        return comparison.equal(left, right) == isinstance(op, ast.Eq | ast.Is)
    pair = comparison.ordered(left, right)
    return pair is not None and _ORDERINGS[type(op)](*pair)
