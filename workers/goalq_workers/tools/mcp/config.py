"""The `mcpServers` of goalq.toml, and of a JSON file that it names."""

import re
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, ValidationError, field_validator, model_validator

from goalq.errors import SetupError
from goalq.serialization.data_model import DataModel
from goalq.settings import Settings, read_variable
from goalq.tools.base import Effect
from goalq_workers.tools.mcp.editor_files import read_servers
from goalq_workers.tools.mcp.refusals import RefusalRule

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
# Only the editor can fill these in. Passed on, their text would be taken for a token or a path.
_EDITOR_VARIABLE = re.compile(
    r"\$\{(?:(?:input|command|config|file|workspaceFolder):(?!-)|(?:secrets|user_config)\.)[^}]*\}"
)
_CONNECTION_KEYS = {"type", "command", "args", "env", "cwd", "url", "headers", "disabled"}
# What other programs allow without asking says nothing of what is safe to repeat.
_FOREIGN_KEYS = {"autoApprove", "alwaysAllow", "description"}


class Rules(DataModel):
    """What the user says of one tool, or of all the tools of a server."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    effect: Effect | None = None
    approval: bool | None = None
    failed: str | None = None
    timeout: float | None = Field(default=None, gt=0)
    retries: int | None = Field(default=None, ge=0)
    max_concurrency: int | None = Field(default=None, ge=1)
    calls_per_minute: float | None = Field(default=None, gt=0)
    untrusted: bool | None = None
    free_text: list[str] | None = None

    @field_validator("failed")
    @classmethod
    def _is_a_condition(cls, text: str | None) -> str | None:
        if text is not None:
            RefusalRule(text)
        return text

    def given(self) -> dict[str, Any]:
        """Return the options that are set."""
        return self.model_dump(include=set(Rules.model_fields), exclude_none=True)


class UndoRule(DataModel):
    """The tool of the same server that reverses a call."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    tool: str
    args: dict[str, Any] | None = None
    """With references to the call's arguments and `result`. Unset: those that the tool takes by name."""


class ToolRules(Rules):
    """What the user says of one tool."""

    undo: UndoRule | None = None

    @field_validator("undo", mode="before")
    @classmethod
    def _may_be_a_name(cls, given: Any) -> Any:
        return {"tool": given} if isinstance(given, str) else given


class ServerConfig(Rules):
    """One entry of `mcpServers`: how to connect, and the options of its tools."""

    type: Literal["stdio", "http", "streamable-http", "streamable_http", "streamableHttp", "sse"] | None = (
        None
    )
    command: str | None = None
    args: list[str] = Field([], repr=False)
    env: dict[str, str] = Field({}, repr=False)
    cwd: str | None = None
    url: str | None = Field(None, repr=False)
    headers: dict[str, str] = Field({}, repr=False)
    start_timeout: float = Field(60, gt=0)
    trust_annotations: bool = False
    only: list[str] | None = None
    exclude: list[str] = []
    tools: dict[str, ToolRules] = {}

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either a command or a url")
        if self.type and (self.type == "stdio") != bool(self.command):
            raise ValueError(f"type {self.type!r} needs a {'url' if self.command else 'command'}")
        return self

    def expanded(self, server: str) -> tuple[Self, dict[str, str]]:
        """A copy with each `${VAR}` filled in from the environment or `.env`, and the variables it took."""
        taken: dict[str, str] = {}

        def value_of(found: re.Match[str]) -> str:
            name, default = found.groups()
            # Files for Claude Desktop set a variable in `env`, and use it in `args`.
            own = None if "${" in self.env.get(name, "${") else self.env[name]
            if (value := read_variable(name) or own or default) is None:
                raise SetupError(f"MCP server {server!r} needs the variable {name}, which is not set.")
            taken[name] = value
            return taken[name]

        def fill(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: fill(item) for key, item in value.items()}
            if isinstance(value, list):
                return [*map(fill, value)]
            if found := _EDITOR_VARIABLE.search(value or ""):
                raise SetupError(
                    f"MCP server {server!r} uses {found[0]}, which only its editor can fill in. "
                    "Write ${NAME} instead, and set NAME in the environment or in .env."
                )
            return value and _VARIABLE.sub(value_of, value)

        return self.model_copy(update=fill(self.model_dump(include=_CONNECTION_KEYS))), taken


class _McpTable(DataModel):
    model_config = ConfigDict(extra="forbid")

    config: Path | None = None


def configured_servers(settings: Settings) -> dict[str, ServerConfig]:
    """The servers that are not disabled. A table in goalq.toml adds to the file's entry of the same name."""
    file = settings.table("mcp", _McpTable).config
    entries = read_servers(file) if file else {}
    tables = settings.table("mcpServers", dict[str, dict[str, Any]])
    for name, entry in entries.items():
        if name not in tables and not entry.get("disabled"):
            _check_entry(f"The MCP server {name!r} in {file}", entry)
    for name, table in tables.items():
        entries[name] = entries.get(name, {}) | {k: v for k, v in table.items() if k not in _FOREIGN_KEYS}
    enabled = {name: entry for name, entry in entries.items() if not entry.pop("disabled", False)}
    merged = settings.model_copy(update={"tables": {"mcpServers": enabled}})
    return merged.table("mcpServers", dict[str, ServerConfig])


def _check_entry(subject: str, entry: dict[str, Any]) -> None:
    try:
        ServerConfig.model_validate({key: value for key, value in entry.items() if key != "disabled"})
    except ValidationError as error:
        causes = (": ".join([*map(str, e["loc"]), e["msg"]]) for e in error.errors())
        raise SetupError(f"{subject} is not valid: {'; '.join(causes)}.") from None
