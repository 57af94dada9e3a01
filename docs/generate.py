"""Rewrite the tables of docs/reference that come from the code: python -m docs.generate

A page marks each table's place with `<!-- generated: NAME -->` and `<!-- end -->`. NAME is a key of TABLES.
"""

import ast
import inspect
import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from goalq.goal.spec import Budgets, GoalSpec
from goalq.plan import Step
from goalq.schedule import Timing
from goalq.settings import Settings, variable
from goalq_api.cli import COMMANDS, goal_flags, load_command, setting_flags
from goalq_api.http import create_app
from goalq_api.http.options import Options
from goalq_api.local_model.options import LocalModel

PAGES = sorted((Path(__file__).parent / "reference").glob("*.md"))
REGION = re.compile(r"(<!-- generated: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)

# Flags that several commands share are listed once. A command links to each group that it has in full.
FLAG_GROUPS = {
    "Goal flags": {name: flag for name, flag in goal_flags.GOAL.items() if name not in goal_flags.BUDGETS},
    "Budget flags": goal_flags.BUDGETS,
    "Tool flags": setting_flags.TOOLS,
    "Model flags": setting_flags.MODEL,
    "Store flags": setting_flags.STORE,
    "Log flags": setting_flags.LOGS,
}


def table(heading: list[str], rows: Iterable[list[str]]) -> str:
    """Format a Markdown table."""
    lines = [[" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in (heading, *rows)]
    first, *rest = (f"| {' | '.join(line)} |" for line in lines)
    return "\n".join([first, "|---" * len(heading) + "|", *rest])


def field_docstrings(model: type[BaseModel]) -> dict[str, str]:
    """Read the string under each field that `model` itself defines."""
    body = ast.parse(inspect.getsource(model)).body[0].body
    return {
        field.target.id: below.value.value
        for field, below in pairwise(body)
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }


def fields(model: type[BaseModel], heading: str = "Field", name: Callable[[str], str] = str) -> str:
    """Tabulate the fields that `model` itself defines. Each must have a docstring."""
    docstrings = field_docstrings(model)
    own = [field for field in inspect.get_annotations(model) if field != "tables"]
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


def command_list() -> str:
    """Tabulate the commands as `goalq --help` lists them."""
    rows = ([f"[`{name}`](#goalq-{name})", line] for name, (_, line) in COMMANDS.items())
    return table(["Command", "What it does"], rows)


def commands() -> str:
    """Write a section for each command, with its arguments and flags."""
    return "\n\n".join(part for name in COMMANDS for part in _command(f"goalq {name}", load_command(name)))


def _command(name: str, command: Any, level: int = 3) -> Iterator[str]:
    yield f"{'#' * level} {name}"
    yield inspect.cleandoc(command.help)
    own = {each.opts[0]: each for each in command.params if not each.hidden}
    links = []
    for title, group in FLAG_GROUPS.items():
        spelled = [flag.spelled(field) for field, flag in group.items()]
        if own.keys() >= set(spelled):
            links.append(f"[{title.split()[0].lower()}](#{title.lower().replace(' ', '-')})")
            own = {flag: each for flag, each in own.items() if flag not in spelled}
    if own:
        yield table(["Argument or flag", "Meaning"], map(_parameter, own.values()))
    if links:
        yield f"Shared flags: {', '.join(links)}."
    for part, subcommand in getattr(command, "commands", {}).items():
        yield from _command(f"{name} {part}", subcommand, level + 1)


def _parameter(parameter: Any) -> list[str]:
    flags = [", ".join(parameter.opts)] if parameter.param_type_name == "option" else []
    usage = " ".join(filter(None, [*flags, parameter.metavar])) or parameter.name.upper()
    default = f" Default: {parameter.default}." if parameter.default else ""
    return [f"`{usage}`", (parameter.help or "") + default]


def shared_flags() -> str:
    """Write a section for each group of shared flags."""
    sections = []
    for title, group in FLAG_GROUPS.items():
        rows = (
            [f"`{' '.join(filter(None, [flag.spelled(field), flag.metavar]))}`", flag.help]
            for field, flag in group.items()
        )
        sections += [f"### {title}", table(["Flag", "Meaning"], rows)]
    return "\n\n".join(sections)


TABLES: dict[str, Callable[[], str]] = {
    "command list": command_list,
    "commands": commands,
    "shared flags": shared_flags,
    "routes": routes,
    "settings": lambda: fields(Settings, "Variable", variable),
    "http options": lambda: fields(Options, "Key"),
    "local options": lambda: fields(LocalModel, "Key"),
    "goal fields": lambda: fields(GoalSpec),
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
