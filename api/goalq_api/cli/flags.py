"""Tables of flags that several commands share.

    @with_flags(given=STORE | MODEL)
    def command(goal_id: GoalId, given: Given) -> None: ...

adds the tables' flags to the command, which gets those that were given as a dict by field.
"""

import functools
import inspect
import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import typer

Given = dict[str, Any]
Command = Callable[..., None]

GoalId = Annotated[str, typer.Argument(metavar="ID", help="The goal's id.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON alone on stdout.")]


@dataclass(frozen=True)
class Flag:
    """One flag: its help, its type and how its value is read."""

    help: str
    kind: Any = str
    """`list[str]` makes it repeatable, and `bool` a switch."""
    metavar: str | None = None
    name: str | None = None
    """By default the field's own, with dashes."""
    read: Callable[[Any, str], Any] | None = None
    """Turns what was typed into the field's value. It gets the flag's name too, for its errors."""

    def spelled(self, field: str) -> str:
        """Return the flag as it is typed, such as `--max-cost`."""
        return self.name or "--" + field.replace("_", "-")


Table = Mapping[str, Flag]


def with_flags(**tables: Table) -> Callable[[Command], Command]:
    """Add tables of flags to a command. It gets each table's given flags as one dict."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def expanded(**values: Any) -> None:
            groups = {group: dict(_take(values, group, table)) for group, table in tables.items()}
            command(**values, **groups)

        own = [p for p in inspect.signature(command).parameters.values() if p.name not in tables]
        shared = [_parameter(group, *item) for group, table in tables.items() for item in table.items()]
        expanded.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
        expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *shared)}
        return expanded

    return decorate


def _parameter(group: str, field: str, flag: Flag) -> inspect.Parameter:
    option = typer.Option(flag.spelled(field), help=flag.help, metavar=flag.metavar, show_default=False)
    annotation = Annotated[flag.kind | None, option]  # type: ignore[name-defined]
    return inspect.Parameter(
        f"{group}_{field}", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _take(values: Given, group: str, table: Table) -> Iterator[tuple[str, Any]]:
    for field, flag in table.items():
        value = values.pop(f"{group}_{field}")
        if value is not None and value is not False and value != []:
            yield field, flag.read(value, flag.spelled(field)) if flag.read else value


def retyped(given: Given, table: Table) -> str:
    """The given flags of `table` as a shell takes them, with a space before each."""
    words: list[str] = []
    for field, value in given.items():
        if field in table:
            for item in value if isinstance(value, list) else [value]:
                words += [table[field].spelled(field), *([] if item is True else [str(item)])]
    return "".join(f" {shlex.quote(word)}" for word in words)
