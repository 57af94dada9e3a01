"""Checks a `code` step before anything runs: its syntax, its names, and its use of the tools' types."""

import ast
import builtins
import json
import keyword
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from goalq.code import sandbox
from goalq.code.sandbox import BAD_CODE, PARALLEL, Diagnostic, at_line, identifier
from goalq.plan import Step
from goalq.tools.base import Tool
from goalq.tools.toolbox import Toolbox
from goalq_planner.prompting.plain_schema import plain

NOT_FILLED_IN = 'A reference is not filled in inside code: pass it in "args".'
_FAULTS_SHOWN = 5
# The checker's other rules also refuse code that works, such as a use of a value that could be None.
_CERTAIN = {
    "invalid-syntax",
    "import-not-found",
    "unresolved-import",
    "missing-argument",
    "unknown-argument",
    "too-many-positional-arguments",
}
_GIVE_NONE = {"print", "sort", "reverse", "append", "extend"}
_PRELUDE = f"""
import datetime as _datetime, decimal as _decimal, typing as _typing
def {PARALLEL}(tool: _typing.Any, calls: _typing.Any) -> list[_typing.Any]: ...
"""
_ANY = "_typing.Any"
_ARGUMENT_TYPES = {
    "string": "str | _datetime.date | _datetime.time | _decimal.Decimal",
    "integer": "int | float | _decimal.Decimal",
    "number": "float | _decimal.Decimal",
    "boolean": "bool",
    "array": f"_typing.Iterable[{_ANY}]",
}


def code_problems(step: Step, toolbox: Toolbox | None) -> Iterator[tuple[str, str]]:
    """Yield a kind and the end of a sentence for each fault. Unknown tools take and return anything."""
    if not (step.code and step.code.strip()):
        return
    tools = toolbox.tools if toolbox else {}
    listed = {name: tools.get(name) for name in step.tools or ()}
    for name, tool in listed.items():
        if tool and tool.effect != "read":
            advice = "Return what it needs, and call it in a step of its own."
            yield BAD_CODE, f"lists {name!r}, but code can call only read tools. {advice}"
    functions = {identifier(name): tool for name, tool in listed.items()}
    for name in step.args:
        if not _is_name(name) or name.startswith("_") or name in functions:
            yield BAD_CODE, f"has the argument {name!r}, which cannot be the name of a variable."
    variables = [name for name in step.args if _is_name(name)]
    stubs = None if _is_formula(step.code, variables) else _Stubs(functions, variables).text
    for found in _faults(step.code, stubs, tuple(functions))[:_FAULTS_SHOWN]:
        where = at_line(step.code, found.line)
        yield BAD_CODE, f"has bad code at {where}: {found.message}.{_advice(found, where, tools)}"


def quoted_texts(code: str) -> list[str]:
    """Return the texts that the code quotes. The fields of an f-string are not among them."""
    try:
        nodes = ast.walk(ast.parse(code))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    return [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def _is_formula(code: str, variables: Sequence[str]) -> bool:
    """Whether the code is one expression of its variables. The type checker takes far longer than its run."""
    try:
        nodes = list(ast.walk(ast.parse(code, mode="eval")))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    names = [node for node in nodes if isinstance(node, ast.Name)]
    bound = [name.id for name in names if isinstance(name.ctx, ast.Store)]
    bound += [node.arg for node in nodes if isinstance(node, ast.arg)]
    return {name.id for name in names} <= {*variables, *bound, *dir(builtins)}


@lru_cache(maxsize=256)
def _faults(code: str, stubs: str | None, functions: tuple[str, ...]) -> list[Diagnostic]:
    found = [each for each in sandbox.diagnostics(code, stubs) if _is_fault(each, code, functions)]
    return found or list(_no_result(code))


def _is_fault(found: Diagnostic, code: str, functions: Sequence[str]) -> bool:
    if found.rule == "invalid-argument-type":
        return any(f"function `{name}`" in found.message for name in functions)
    if (
        found.rule == "unresolved-reference"
    ):  # The checker lacks some built-ins, and names that start with `_`.
        return not any(f"`{name}`" in found.message for name in (*functions, *dir(builtins)))
    if found.rule == "invalid-key" and (key := re.match(r'Unknown key "(.*?)"', found.message)):
        # Code may give a row a key of its own.
        name = re.escape(key[1])
        return not re.search(rf"""["']{name}["']\s*(\]\s*=(?!=)|[:,])|\b{name}=(?!=)""", code)
    return found.rule in _CERTAIN


def _no_result(code: str) -> Iterator[Diagnostic]:
    """Code that ends in a statement gives None, which a condition would take for false."""
    try:
        body = ast.parse(code).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # The sandbox reads a newer Python.
        return
    match body[-1:]:
        case [ast.Expr(ast.Call(ast.Name(name) | ast.Attribute(_, name)))] if name in _GIVE_NONE:
            pass
        case [ast.Expr()]:
            return
    message = "The last line must be an expression, not indented and not printed, which is the result"
    yield Diagnostic("no-result", body[-1].end_lineno or 1 if body else 1, message)


def _advice(found: Diagnostic, line: str, tools: Mapping[str, Tool]) -> str:
    if found.rule == "invalid-syntax" and "${" in line:
        return f" {NOT_FILLED_IN}"
    if found.rule in ("import-not-found", "unresolved-import"):
        return " Use only datetime, decimal, collections, itertools, json, math, re and statistics."
    if found.rule != "unresolved-reference":
        return ""
    for name, tool in tools.items():
        if f"`{identifier(name)}`" in found.message:
            return ' List it in "tools".' if tool.effect == "read" else " Code can call only read tools."
    return ' Import it, or pass it in "args".'


def _is_name(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name)


class _Stubs:
    """Declares a step's functions and variables for the type checker."""

    def __init__(self, functions: Mapping[str, Tool | None], variables: Sequence[str]) -> None:
        self._lines = [_PRELUDE]
        for name, tool in functions.items():
            if tool:
                returned = self._result(plain(tool.output_schema or {}))
                self._lines.append(f"def {name}({_parameters(plain(tool.parameters))}) -> {returned}: ...")
        untyped = [*variables, *(name for name, tool in functions.items() if not tool and _is_name(name))]
        self.text = "\n".join([*self._lines, *(f"{name}: {_ANY}" for name in untyped)])

    def _result(self, schema: dict[str, Any]) -> str:
        """Only a result's lists and keys are declared."""
        options = [option for option in schema.get("anyOf", [schema]) if option.get("type") != "null"]
        schema = options[0] if len(options) == 1 else {}
        if "items" in schema:
            return f"list[{self._result(schema['items'])}]"
        if "properties" not in schema or schema["additionalProperties"]:
            return _ANY
        fields = [
            f"{json.dumps(key, ensure_ascii=False)}: {self._result(part)}"
            for key, part in schema["properties"].items()
        ]
        name = f"Result{len(self._lines)}"
        self._lines.append(f'{name} = _typing.TypedDict("{name}", {{{", ".join(fields)}}})')
        return name


def _parameters(schema: dict[str, Any]) -> str:
    fields = schema.get("properties", {})
    if not fields or not all(map(_is_name, fields)) or schema["additionalProperties"]:
        return f"*args: {_ANY}, **kwargs: {_ANY}"
    written: list[str] = []
    for name, field in fields.items():
        required = name in schema["required"]
        if required and "*" not in written and any(each.endswith("...") for each in written):
            written.append("*")
        types = [_ARGUMENT_TYPES.get(option.get("type", ""), _ANY) for option in field.get("anyOf", [field])]
        written.append(
            f"{name}: {_ANY if _ANY in types else ' | '.join([*types, 'None'])}" + " = ..." * (not required)
        )
    return ", ".join(written)
