"""Arithmetic on a parsed expression, in exact fractions, so that 0.1 + 0.2 is 0.3."""

import ast
import math
import operator
import unicodedata
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from goalq.tools.tool import tool

Number = Fraction | float

# Together these bound the work: a few hundred operations on numbers of about 3,000 digits.
_MAX_LENGTH = 1000
_MAX_BITS = 10_000
_SIGNS = str.maketrans({"^": "**", "×": "*", "÷": "/", "−": "-", "\n": " "})


def _bits(number: Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def _power(base: Number, exponent: Number) -> Number:
    exact = isinstance(base, Fraction) and isinstance(exponent, Fraction) and exponent.denominator == 1
    if exact and max(_bits(Fraction(base)) - 1, 1) * math.fabs(exponent) <= _MAX_BITS:
        return Fraction(base) ** int(exponent)
    return math.pow(base, exponent)


def _whole(number: Number, limit: int) -> int:
    if not -limit <= number <= limit or number != int(number):
        raise ValueError(f"a whole number up to {limit} is needed")
    return int(number)


def _round(number: Number, digits: Number = 0) -> Fraction:
    """Halves go away from zero, as on an invoice."""
    scale = Fraction(10) ** _whole(digits, 100)
    rounded = math.floor(abs(Fraction(number)) * scale + Fraction(1, 2)) / scale
    return rounded if number >= 0 else -rounded


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FROM_MATH = (
    "sqrt",
    "exp",
    "log",
    "log2",
    "log10",
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "floor",
    "ceil",
)
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(math, name) for name in _FROM_MATH},
    "abs": abs,
    "min": lambda *numbers: min(numbers),
    "max": lambda *numbers: max(numbers),
    "sum": lambda *numbers: sum(numbers),
    "pow": _power,
    "round": _round,
    "factorial": lambda number: math.factorial(_whole(number, 1000)),
}
_CONSTANTS = {"pi": math.pi, "e": math.e}


@tool(effect="read")
def calculator(expression: str) -> int | float:
    """Evaluate an arithmetic expression of numbers, operators and math functions."""
    if len(expression) > _MAX_LENGTH:
        raise ValueError(f"The expression is longer than {_MAX_LENGTH} characters.")
    try:
        text = unicodedata.normalize("NFKC", _without_superscripts(expression)).translate(_SIGNS).strip()
        value = _evaluate(ast.parse(text, mode="eval").body)
        return int(value) if isinstance(value, Fraction) and value.denominator == 1 else float(value)
    except ZeroDivisionError:
        raise ValueError("The expression divides by zero.") from None
    except OverflowError:
        raise ValueError("A number in the calculation is too large.") from None
    except (RecursionError, MemoryError):
        raise ValueError("The expression is nested too deeply.") from None
    except (SyntaxError, TypeError, ValueError) as error:
        raise ValueError(f"Cannot evaluate the expression: {getattr(error, 'msg', error)}.") from None


def _without_superscripts(expression: str) -> str:
    """Normalising would read 5² as 52."""
    if any(unicodedata.category(letter) == "No" for letter in expression):
        raise ValueError("write powers with ** and fractions with /")
    return expression


def _evaluate(node: ast.expr) -> Number:
    value = _apply(node)
    if isinstance(value, float):
        if not math.isfinite(value):
            raise OverflowError
        return value
    return Fraction(value) if _bits(Fraction(value)) <= _MAX_BITS else float(value)


def _apply(node: ast.expr) -> Any:
    match node:
        case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
            return Fraction(repr(number)) if isinstance(number, float) and math.isfinite(number) else number
        case ast.Name(id=name) if name in _CONSTANTS:
            return _CONSTANTS[name]
        case ast.UnaryOp(op=sign, operand=operand) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_evaluate(operand))
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_evaluate(left), _evaluate(right))
        case ast.Call(func=ast.Name(id=name), args=[ast.List(elts=args)] | args, keywords=[]) if (
            name in _FUNCTIONS
        ):
            return _FUNCTIONS[name](*map(_evaluate, args))
    raise ValueError(f"use only numbers, + - * / // % **, pi, e and the functions {', '.join(_FUNCTIONS)}")
