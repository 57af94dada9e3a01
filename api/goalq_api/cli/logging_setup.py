"""A command's log, as text or as JSON."""

import logging

from goalq.errors import InvalidInput
from goalq.logs import JsonFormatter, log_each_job
from goalq.settings import Settings
from goalq_api.cli import terminal

# A collector reads what these print. A person reads the others, even where the same `.env` holds.
_SERVICES = ("worker", "serve", "flower", "up")

log = logging.getLogger("goalq_api.cli")


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            terminal.print_as_is(self.format(record) + "\n")
        except Exception:
            self.handleError(record)


def start_logging(settings: Settings, asked: str | None) -> None:
    """Set up this process's logging, at the level that was asked for."""
    level = logging.getLevelNamesMapping().get((asked or "warning").upper())
    if level is None:
        raise InvalidInput(f"--log-level takes debug, info, warning or error, not {asked!r}.")
    layout = "%(asctime)s %(levelname)s %(name)s: %(message)s" if asked else "%(levelname)s: %(message)s"
    handler = _Stderr()
    handler.setFormatter(JsonFormatter() if settings.log_format == "json" else logging.Formatter(layout))
    logging.basicConfig(level=level, handlers=[handler])
    if settings.log_format == "json" and terminal.command in _SERVICES:
        if asked is None:
            log_each_job()
        log.setLevel(logging.INFO)
        logging.captureWarnings(True)
        terminal.speak_through(lambda text, error: log.log(logging.ERROR if error else logging.INFO, text))
