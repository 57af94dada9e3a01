"""The flags that override settings, and what a command opens with them."""

from typing import TYPE_CHECKING

from goalq.goal.spec import DEFAULT_TENANT
from goalq.security.redaction import Redactor, redact_logs
from goalq.settings import Settings, load_settings
from goalq_api.cli import flag_parsers, terminal
from goalq_api.cli.flags import Flag, Given
from goalq_api.cli.logging_setup import start_logging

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
    "tools": Flag("A module or .py file with tools. Repeatable.", list[str], "SRC", read=flag_parsers.names),
    "workspace": Flag("Give the file tools this folder.", metavar="DIR"),
    "fetch_hosts": Flag(
        "Let the fetch tool reach this host.", list[str], "HOST", "--fetch-host", flag_parsers.names
    ),
    "ask_user": Flag("Let steps put questions to a person.", bool),
    "wait_tools": Flag("Offer models the tools sleep and wait_for.", bool),
}
LOGS = {
    "log_level": Flag("debug, info, warning (the default) or error.", metavar="LEVEL"),
    "log_format": Flag("json is one object a line, with goal and step ids.", metavar="text|json"),
}
WORKER = {
    **TOOLS,
    **MODEL,
    "lease_seconds": Flag("How long a silent worker keeps a step.", float, "S"),
    **LOGS,
}


def settings_from(given: Given) -> Settings:
    """Load the settings with the given flags, start logging, and hide their secrets on stderr."""
    settings = load_settings(**{name: v for name, v in given.items() if name in Settings.model_fields})
    redact = Redactor(settings)
    terminal.hide_secrets(redact)
    redact_logs(redact)
    start_logging(settings, given.get("log_level"))
    return settings


def client_from(given: Given, settings: Settings | None = None) -> "Client":
    """Open a client for the tenant that the flags name."""
    from goalq.client import Client  # Not above, since `check` needs no Redis.

    return Client(settings=settings or settings_from(given), tenant=given.get("tenant", DEFAULT_TENANT))
