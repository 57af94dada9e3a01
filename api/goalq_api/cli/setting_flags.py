"""The flags that override settings, and what a command opens with them."""

import logging
from typing import TYPE_CHECKING

from goalq.errors import InvalidInput
from goalq.secrets import Redactor, redact_logs
from goalq.settings import Settings, load_settings
from goalq.spec import DEFAULT_TENANT
from goalq_api.cli import terminal, values
from goalq_api.cli.flags import Flag, Given

if TYPE_CHECKING:
    from goalq.client import Client

REDIS = {"redis_url": Flag("The Redis to use. By default, an embedded one.", metavar="URL")}
STORE = {**REDIS, "tenant": Flag("Whose goals these are (default).", metavar="NAME")}
MODEL = {
    "model": Flag("The model's name, or `local` for a small one on this machine.", metavar="NAME"),
    "planner_model": Flag("The model that plans, if another.", metavar="NAME"),
    "fallback_model": Flag("The model to use in an outage.", metavar="NAME"),
    "base_url": Flag("An OpenAI-compatible endpoint.", metavar="URL"),
    "tool_mode": Flag("json is for models without tool calling.", metavar="native|json"),
}
TOOLS = {
    "tools": Flag("A module or .py file with tools. Repeatable.", list[str], "SRC", read=values.names),
    "workspace": Flag("Give the file tools this folder.", metavar="DIR"),
    "fetch_hosts": Flag(
        "Let the fetch tool reach this host.", list[str], "HOST", "--fetch-host", values.names
    ),
    "ask_user": Flag("Let steps put questions to a person.", bool),
}
LOGS = {"log_level": Flag("debug, info, warning (the default) or error.", metavar="LEVEL")}
WORKER = {
    **TOOLS,
    **MODEL,
    "lease_seconds": Flag("How long a silent worker keeps a step.", float, "S"),
    **LOGS,
}


class _Log(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            terminal.say(self.format(record))
        except Exception:
            self.handleError(record)


def settings_from(given: Given) -> Settings:
    """From here on, the settings' secrets are hidden in all that goes to stderr."""
    settings = load_settings(**{name: v for name, v in given.items() if name in Settings.model_fields})
    redact = Redactor(settings)
    terminal.hide_secrets(redact)
    redact_logs(redact)
    _start_logging(given.get("log_level"))
    return settings


def client_from(given: Given, settings: Settings | None = None) -> "Client":
    from goalq.client import Client  # Not above, since `check` needs no Redis.

    return Client(settings=settings or settings_from(given), tenant=given.get("tenant", DEFAULT_TENANT))


def _start_logging(asked: str | None) -> None:
    level = logging.getLevelNamesMapping().get((asked or "warning").upper())
    if level is None:
        raise InvalidInput(f"--log-level takes debug, info, warning or error, not {asked!r}.")
    layout = "%(asctime)s %(levelname)s %(name)s: %(message)s" if asked else "%(levelname)s: %(message)s"
    logging.basicConfig(level=level, format=layout, handlers=[_Log()])
