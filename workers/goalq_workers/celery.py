"""The app for Celery's own commands, made from the environment's settings."""

import logging
from typing import Any

from celery import signals

from goalq.errors import SetupError
from goalq.logs import EscapingFormatter, JsonFormatter, log_each_job
from goalq.settings import load_settings
from goalq_workers.app.factory import create_app

try:
    settings = load_settings()
    app = create_app(settings)
except SetupError as error:  # Celery would bury it in a traceback.
    raise SystemExit(f"Error: {error}") from None


def _format_logs(logger: logging.Logger, loglevel: int, **_: Any) -> None:
    as_json = settings.log_format == "json"
    for handler in logger.handlers:
        own = handler.formatter or logging.Formatter()
        # Colours are control characters too, and would be spelled out with those in a tool's error.
        own.use_color = False  # type: ignore[attr-defined]
        handler.setFormatter(JsonFormatter() if as_json else EscapingFormatter(own))
    if as_json and loglevel == logging.WARNING:
        log_each_job()


signals.after_setup_logger.connect(_format_logs)
signals.after_setup_task_logger.connect(_format_logs)
