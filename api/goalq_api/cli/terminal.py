"""All that the commands print. Results go to stdout and everything else to stderr.

Text from users, models and tools passes through here, and must not be able to steer a terminal.
"""

import errno
import io
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from typing import Any, TextIO

from goalq.security.control_chars import CONTROL_CHARACTERS, escape_controls

command: str | None = None
"""The name of the command that is running."""

_redact: Callable[[str], str] = str
_results: TextIO | None = None
_log: Callable[[str, bool], None] | None = None


def prepare() -> None:
    """Set up stdout and stderr, so that any text can be printed in any locale."""
    speak_through(None)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # ASCII is what a container gets when nobody has set a locale; what reads it expects UTF-8.
            encoding = "utf-8" if stream.encoding.lower() in ("ascii", "ansi_x3.4-1968") else None
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def hide_secrets(redact: Callable[[str], str]) -> None:
    """Apply `redact` to all that goes to stderr from now on."""
    global _redact
    _redact = redact


def redacted(text: str) -> str:
    """Return the text with its secrets hidden."""
    return _redact(text)


def speak_through(log: Callable[[str, bool], None] | None) -> None:
    """Hand each message, and whether it is an error, to `log` instead of printing it."""
    global _log
    _log = log


def say(text: str = "", end: str = "\n") -> None:
    """Print a message on stderr, or log it."""
    if _log:
        _log(text, False)
    else:
        print_as_is(text + end)


def complain(text: str) -> None:
    """Print an error on stderr, or log it."""
    if _log:
        _log(text, True)
    else:
        print_as_is(f"Error: {text}\n")


def print_as_is(text: str) -> None:
    """Print on stderr even when messages are logged, with secrets hidden and controls escaped."""
    _write(sys.stderr, escape_controls(_redact(text)))


def emit(text: str) -> None:
    """Print a result on stdout."""
    _write(_results or sys.stdout, escape_controls(text) + "\n")


def emit_json(value: Any) -> None:
    """Print a value as JSON on stdout, exactly, whatever the locale."""
    stream = _results or sys.stdout
    text = json.dumps(value, indent=2, ensure_ascii="utf" not in (stream.encoding or "").lower())
    _write(stream, CONTROL_CHARACTERS.sub(lambda match: f"\\u{ord(match[0]):04x}", text) + "\n")


def emit_bytes(data: bytes) -> None:
    """Write bytes to stdout unchanged."""
    _write(sys.stdout.buffer, data)


def _write(stream: Any, data: str | bytes) -> None:
    try:
        stream.write(data)
        stream.flush()
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EIO):
            raise
        # The reader or the terminal has gone. The goal goes on, and the exit status still says how it ended.
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), stream.fileno())


def is_live() -> bool:
    """Whether progress can be redrawn in place."""
    return sys.stderr.isatty() and os.environ.get("TERM") not in ("dumb", "unknown")


def width() -> int | None:
    """The cells in a line of results, if they go to a terminal."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def is_interactive() -> bool:
    """Whether a person at a terminal can answer a prompt."""
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


@contextmanager
def stdout_reserved() -> Iterator[None]:
    """Send what tools and their child processes print to stderr, so that stdout holds the result alone."""
    global _results
    with ExitStack() as undo:
        _results = sys.stdout
        with suppress(OSError):  # A captured stream has no descriptor.
            out, err = sys.stdout.fileno(), sys.stderr.fileno()
            _results = undo.enter_context(
                os.fdopen(os.dup(out), "w", encoding=sys.stdout.encoding, errors="backslashreplace")
            )
            undo.callback(os.dup2, _results.fileno(), out)
            os.dup2(err, out)
        undo.enter_context(redirect_stdout(sys.stderr))
        try:
            yield
        finally:
            _results = None
