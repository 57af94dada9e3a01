"""Rewrite what derives from the code, which is docs/reference's tables and `submit`'s keywords.

    python -m docs.generate

A page marks each place with `<!-- generated: NAME -->` and `<!-- end -->`, and a module with the same words
in comments. NAME is a key of TABLES.
"""

import ast
import inspect
import json
import re
from collections.abc import Callable, Iterable
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from goalq.goal.spec import Budgets, GoalSpec
from goalq.plan import Step
from goalq.schedule import Timing
from goalq.settings import Settings, variable
from goalq_api.cli import COMMANDS, load_command
from goalq_api.http import create_app
from goalq_api.http.options import Options
from goalq_api.local_model.options import LocalModel

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("docs/reference/*.md")), ROOT / "goalq/goal/fields.py"]
REGION = re.compile(r"((?:<!--|#) generated: ([\w ]+?)(?: -->)?\n).*?(<!-- end -->| *# end)", re.DOTALL)


def table(heading: list[str], rows: Iterable[list[str]]) -> str:
    """Format a Markdown table."""
    lines = [[" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in (heading, *rows)]
    first, *rest = (f"| {' | '.join(line)} |" for line in lines)
    return "\n".join([first, "|---" * len(heading) + "|", *rest])


def field_docstrings(model: type[BaseModel]) -> dict[str, str]:
    """Read the string under each field that `model` itself defines, or else its description."""
    body = ast.parse(inspect.getsource(model)).body[0].body
    described = {name: info.description for name, info in model.model_fields.items() if info.description}
    return described | {
        field.target.id: below.value.value
        for field, below in pairwise(body)
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }


def fields(model: type[BaseModel], heading: str = "Field", name: Callable[[str], str] = str) -> str:
    """Tabulate the fields that `model` itself defines. Each must have a docstring."""
    docstrings = field_docstrings(model)
    own = [
        field for field in inspect.get_annotations(model) if field in model.model_fields.keys() - {"tables"}
    ]
    if missing := [field for field in own if field not in docstrings]:
        raise SystemExit(f"Write a docstring under each of these fields of {model.__name__}: {missing}")
    rows = ((field, model.model_fields[field]) for field in own)
    return table(
        [heading, "Default", "Meaning"],
        ([f"`{name(field)}`", _default(info), docstrings[field] + _choices(info)] for field, info in rows),
    )


def _default(info: FieldInfo) -> str:
    if info.is_required() or info.default_factory or info.default in (None, ()):
        return ""
    return f"`{info.default if isinstance(info.default, str) else json.dumps(info.default)}`"


def _choices(info: FieldInfo) -> str:
    for kind in (info.annotation, *get_args(info.annotation)):
        if get_origin(kind) is Literal:
            return f" One of {', '.join(f'`{choice}`' for choice in get_args(kind))}."
    return ""


def routes() -> str:
    """Tabulate the routes of the OpenAPI document."""
    paths = create_app(Settings(redis_url="redis://localhost")).openapi()["paths"]
    rows = (
        [f"`{method.upper()} {path}`", _query(route), route.get("description", route["summary"])]
        for path, methods in sorted(paths.items())
        for method, route in methods.items()
    )
    return table(["Route", "Query", "What it does"], rows)


def _query(route: dict[str, Any]) -> str:
    return ", ".join(f"`{each['name']}`" for each in route.get("parameters", ()) if each["in"] == "query")


def commands() -> str:
    """Tabulate the commands. Their flags are left to `--help`."""
    rows = ([f"`{_usage(name)}`", summary] for name, (_, summary) in COMMANDS.items())
    return table(["Command", "What it does"], rows)


def _usage(name: str) -> str:
    command = load_command(name)
    if subcommands := getattr(command, "commands", None):
        return f"{name} {'/'.join(subcommands)}"
    arguments = (each for each in command.params if each.param_type_name != "option")
    return " ".join([name, *(each.metavar or each.name.upper() for each in arguments)])


def keywords() -> str:
    """Write the body of a TypedDict with a goal's fields."""
    types = {name: _keyword_type(info.annotation) for name, info in GoalSpec.model_fields.items()}
    # These also take a pydantic class, and one tool's name.
    types |= {"output_schema": "dict[str, Any] | type", "tools": "list[str] | str"}
    return "\n".join(
        f"    {name}: {kind if kind == 'Any' else kind.removesuffix(' | None') + ' | None'}"
        for name, kind in types.items()
        if name != "goal"
    )


def _keyword_type(annotation: Any) -> str:
    """Write a type that is made of JSON's own. Any other has several forms, which `parse_spec` checks."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return f"Literal[{', '.join(map(json.dumps, arguments))}]"
    if origin is Annotated:
        return _keyword_type(arguments[0])
    parts = [_keyword_type(argument) for argument in arguments]
    if origin is dict or (origin is list and parts != ["Any"]):
        return f"{origin.__name__}[{', '.join(parts)}]"
    if parts and "Any" not in parts:
        return " | ".join(parts)
    return {str: "str", int: "int", float: "float", bool: "bool", type(None): "None"}.get(annotation, "Any")


TABLES: dict[str, Callable[[], str]] = {
    "commands": commands,
    "routes": routes,
    "settings": lambda: fields(Settings, "Variable", variable),
    "http options": lambda: fields(Options, "Key"),
    "local options": lambda: fields(LocalModel, "Key"),
    "goal fields": lambda: fields(GoalSpec),
    "goal keywords": keywords,
    "budgets": lambda: fields(Budgets),
    "step fields": lambda: fields(Step),
    "schedule fields": lambda: fields(Timing),
}


def regenerated(page: Path) -> str:
    """Return the page's text with fresh tables."""
    text = page.read_text(encoding="utf-8")
    return REGION.sub(lambda found: f"{found[1]}\n{TABLES[found[2]]()}\n\n{found[3]}", text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(regenerated(page), encoding="utf-8")
