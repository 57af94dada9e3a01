"""Logs as one JSON object a line, each with the ids of the work that wrote it."""

import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from types import MappingProxyType
from typing import Any

from goalq.security.control_chars import escape_controls

_OWN_LOGGERS = ("goalq", "goalq_planner", "goalq_workers", "goalq_api")
_ids: ContextVar[Mapping[str, str]] = ContextVar("goalq_log_ids", default=MappingProxyType({}))
# Whatever else a record holds came from `extra`. uvicorn adds a copy of its message with colour codes.
_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}


@contextmanager
def logging_ids(**ids: str | None) -> Iterator[None]:
    """Add `ids` to every line logged in this context, which tools inherit from their job."""
    token = _ids.set({**_ids.get(), **{name: value for name, value in ids.items() if value is not None}})
    try:
        yield
    finally:
        _ids.reset(token)


def log_each_job() -> None:
    """Let goalq's own info lines through, but not those of Celery, which would repeat them."""
    for name in _OWN_LOGGERS:
        logging.getLogger(name).setLevel(min(logging.INFO, logging.getLogger().level))


class EscapingFormatter(logging.Formatter):
    """Wraps a formatter, and escapes the control characters in its lines."""

    def __init__(self, inner: logging.Formatter) -> None:
        super().__init__()
        self._inner = inner

    def format(self, record: logging.LogRecord) -> str:
        """Format the record, and escape its control characters."""
        return escape_controls(self._inner.format(record))


class JsonFormatter(logging.Formatter):
    """Formats each record as one JSON object, with the current job's ids."""

    def format(self, record: logging.LogRecord) -> str:
        """Return the record as one line of JSON."""
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {
            "time": time.replace("+00:00", "Z"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **_ids.get(),
        }
        if trace := record.exc_text or (record.exc_info and self.formatException(record.exc_info)):
            line["exception"] = trace
        if record.stack_info:
            line["stack"] = record.stack_info
        extra = {name: _plain(value) for name, value in vars(record).items() if name not in _STANDARD}
        text = json.dumps(
            line | {name: extra[name] for name in extra if name not in line}, ensure_ascii=False
        )
        # Chinese stays readable, while controls and line separators that JSON allows raw are escaped.
        return text if text.isprintable() else "".join(map(_escaped, text))


def _plain(value: Any) -> Any:
    try:
        return json.loads(json.dumps(value, allow_nan=False, default=str))
    except (TypeError, ValueError, RecursionError):
        return repr(value)


def _escaped(character: str) -> str:
    return character if character.isprintable() else json.dumps(character)[1:-1]
