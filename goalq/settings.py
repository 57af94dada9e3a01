"""Settings: flags win over the environment, then `.env`, then `goalq.toml`."""

import logging
import os
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from dotenv import dotenv_values
from platformdirs import user_data_path
from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    SecretStr,
    TypeAdapter,
    ValidationError,
)

from goalq.errors import SetupError
from goalq.serialization.data_model import DataModel
from goalq.suggestions import Suggester

T = TypeVar("T")

DEFAULT_QUEUE = "goalq"
CONFIG_FILE = "goalq.toml"
TABLES = (
    "agents",
    "defaults",
    "http",
    "local",
    "mcp",
    "mcpServers",
    "models",
    "roles",
    "tool_limits",
    "usage",
    "webhooks",
)

log = logging.getLogger(__name__)


def _split_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


Names = Annotated[tuple[str, ...], BeforeValidator(_split_commas)]


class Settings(DataModel):
    """goalq's settings.

    Each field is a variable (`lease_seconds` is `GOALQ_LEASE_SECONDS`) and a key of `goalq.toml`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    api_key: SecretStr | None = None
    """The endpoint's key. A local endpoint needs none."""
    base_url: str | None = Field(None, repr=False)
    """An OpenAI-compatible endpoint. Unset: OpenAI's."""
    model: str | None = None
    """The model for steps, or `local`."""
    planner_model: str | None = None
    """The model for plans and patches, if another."""
    fallback_model: str | None = None
    """The model to use during an outage."""
    tool_mode: Literal["native", "json"] = "native"
    """`json` is for an endpoint that ignores `tools`."""
    stream_plans: bool = True
    """Start steps while the plan is still being written."""
    check_answers: bool = False
    """Make the `answer` call even if a plan's one task, its last step, could write the answer itself."""
    stream_answers: bool = True
    """Send the answer's text as events while a model writes it."""
    model_timeout_seconds: float = Field(300, gt=0)
    """The deadline of one whole model call."""

    redis_url: str | None = Field(None, repr=False)
    """The store, broker and result backend. Unset: an embedded Redis."""
    home: Path = Field(default_factory=lambda: user_data_path("goalq"))
    """The embedded Redis's folder. Unset: the user's data folder."""
    lease_seconds: float = Field(15, ge=2)
    """How long a silent worker keeps its steps; at least 2."""
    pin_core: bool = True
    """On Linux, keep a worker's own threads on one core. Its tools have every core."""
    keep_seconds: float = Field(7 * 24 * 3600, gt=0)
    """How long an ended goal is kept, as its submitter sets it. A lower value on a worker applies at once."""
    archive_url: str | None = Field(None, min_length=1, repr=False)
    """A folder or an object store (`s3://bucket`) for large values and ended goals. Unset: all in Redis."""
    archive_after_seconds: float = Field(3600, ge=0)
    """How long an ended goal stays in Redis before it moves to the archive."""
    sync_writes: bool = True
    """Start a tool's write only once its record is on disk, where Redis can tell."""
    record_prompts: bool = True
    """Keep each request that is sent to a model with its goal."""
    signal_keep_seconds: float = Field(7 * 24 * 3600, gt=0, le=10**9)
    """How long a signal is kept for a step that comes later. It is read where the signal is sent."""
    approval_seconds: float | None = Field(None, gt=0)
    """When an undecided approval or question expires. Unset: never."""

    tools: Names = ()
    """Modules or `.py` files of tools, agents and hooks."""
    workspace: Path | None = None
    """Turns on the file tools, in this folder."""
    fetch_hosts: Names = ()
    """Turns on the `fetch` tool, for these hosts."""
    ask_user: bool = False
    """Offer the `ask_user` tool to every goal."""
    wait_tools: bool = False
    """Offer the tools `sleep` and `wait_for` to every goal's models."""
    tool_timeout_seconds: float = Field(3600, gt=0)
    """The timeout of a tool that sets none."""
    missing_tool_seconds: float = Field(300, ge=0)
    """How long a step waits for a worker that has its tool or agent."""

    templates: Path | None = None
    """A folder of templates."""
    match_templates: bool = True
    """Run a goal that fits a template's `matches` with no planner call."""
    experience: bool = False
    """Keep and use experience from earlier goals."""
    embedding_model: str | None = None
    """Retrieve experience with this model's embeddings."""

    api_keys: SecretStr | None = None
    """`tenant:secret,tenant:secret` for the HTTP API. Unset: loopback only."""
    webhook_hosts: Names = ()
    """Turns on webhooks, to these hosts."""
    webhook_secret: SecretStr | None = None
    """Signs webhooks."""
    notify_app: str | None = None
    """Your Celery app, as for `celery -A`. `notify` tasks go to its broker."""
    flower_url: str | None = None
    """Lets the page link a step to its task in Flower."""
    flower_password: SecretStr | None = None
    """Flower's password."""
    log_format: Literal["text", "json"] = "text"
    """`json` writes one object a line."""

    # The tables of goalq.toml. The module that owns one reads it with `table`.
    tables: dict[str, Any] = Field(default_factory=dict, repr=False)
    _dotenv: Mapping[str, str | None] = PrivateAttr(default_factory=dict)

    def export_dotenv(self) -> None:
        """Add the `.env` that these settings were read from to the environment, whose own values stay."""
        for name, value in self._dotenv.items():
            # A child process must read the same goalq.toml as this one did.
            if value is not None and name != "GOALQ_CONFIG":
                try:
                    os.environ.setdefault(name, value)
                except ValueError as error:
                    raise SetupError(f".env cannot set {name[:80]!r}: {error}. Save it as UTF-8.") from None

    def table(self, name: str, shape: type[T]) -> T:
        """The table `name` of goalq.toml (empty if absent), checked against `shape`."""
        try:
            return TypeAdapter(shape).validate_python(self.tables.get(name, {}))
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, (name, *e['loc'])))}: {e['msg']}" for e in error.errors())
            unknown = [str(e["loc"][-1]) for e in error.errors() if e["type"] == "extra_forbidden"]
            hint = _key_hint(unknown[0], TypeAdapter(shape).json_schema()) if unknown else ""
            raise SetupError(f"{CONFIG_FILE} is not valid: {'; '.join(faults)}.{hint}") from None


def _key_hint(key: str, schema: dict[str, Any]) -> str:
    if key in Settings.model_fields:
        return f" Put the setting {key!r} above the first [table]."
    models = [schema, *schema.get("$defs", {}).values()]
    return Suggester({name for model in models for name in model.get("properties", ())} - {key}).hint(key)


def variable(field: str) -> str:
    """Return the name of a setting's environment variable."""
    return f"OPENAI_{field.upper()}" if field in ("api_key", "base_url") else f"GOALQ_{field.upper()}"


def load_settings(**flags: Any) -> Settings:
    """Read the settings for the current folder. A flag that is None counts as not given."""
    values = _from_config(Path(os.environ.get("GOALQ_CONFIG") or CONFIG_FILE))
    values |= _from_variables(dotenv := _dotenv(Path(".env")))
    values |= _from_variables(os.environ)
    values |= {name: value for name, value in flags.items() if value is not None}
    try:
        settings = Settings(**values)
    except ValidationError as error:
        raise SetupError(" ".join(_describe(str(e["loc"][0]), e["msg"]) for e in error.errors())) from None
    settings._dotenv = dotenv
    return settings


def _describe(field: str, problem: str) -> str:
    if field in Settings.model_fields:
        return f"{variable(field)} is not valid: {problem}."
    return f"{CONFIG_FILE} has an unknown setting, {field!r}.{Suggester(Settings.model_fields).hint(field)}"


def _from_variables(variables: Mapping[str, str | None]) -> dict[str, Any]:
    given = {field: (variables.get(variable(field)) or "").strip() for field in Settings.model_fields}
    return {field: value for field, value in given.items() if value and field != "tables"}


def _dotenv(path: Path) -> Mapping[str, str | None]:
    try:
        return dotenv_values(path, encoding="utf-8-sig") if path.is_file() else {}
    except (OSError, UnicodeError) as error:
        raise SetupError(f"Cannot read {path} as UTF-8 text: {error}.") from None


def _from_config(path: Path) -> dict[str, Any]:
    if not path.exists() and not os.environ.get("GOALQ_CONFIG"):
        return {}
    try:
        config = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeError, tomllib.TOMLDecodeError) as error:
        raise SetupError(f"Cannot read {path}: {error}.") from None
    tables = {name: value for name, value in config.items() if isinstance(value, dict)}
    for name in tables:
        _check_table_name(path, name)
    return {name: value for name, value in config.items() if name not in tables} | {"tables": tables}


def _check_table_name(path: Path, name: str) -> None:
    """A misspelt table is an error. One that is like none of goalq's may belong to the user's own code."""
    if name in TABLES:
        return
    if hint := Suggester(TABLES).hint(name):
        raise SetupError(f"{path} has an unknown table, [{name}].{hint}")
    log.warning("goalq does not read the table [%s] of %s. Its tables: %s.", name, path, ", ".join(TABLES))


def read_variable(name: str) -> str | None:
    """A variable of the environment, or else of `.env`."""
    value = os.environ.get(name)
    if not value:
        with suppress(OSError, UnicodeError):
            value = dotenv_values(".env", encoding="utf-8-sig").get(name)
    return (value or "").strip() or None
