"""What a tool returns in order to wait, and the rules for signals."""

from datetime import datetime
from typing import Any

from goalq.errors import InvalidInput
from goalq.serialization.data_model import DataModel
from goalq.validation import describe_value

MAX_NAME_CHARACTERS = 255
MAX_SECONDS = 10**9


class Wait:
    """A tool's result that is still to come. The call ends at its signal or its time, whichever is first.

    It is no dataclass, so that one nested in a result is refused instead of being stored as data.
    """

    def __init__(
        self,
        signal: str | None = None,
        seconds: float | None = None,
        until: datetime | None = None,
        task_id: str | None = None,
    ) -> None:
        self.signal, self.seconds, self.until, self.task_id = signal, seconds, until, task_id

    def __repr__(self) -> str:
        return f"<wait for {self.signal or 'a time'}>"


class SignalReceipt(DataModel):
    """What sending a signal did."""

    name: str
    duplicate: bool
    """Whether the name already had a payload, which stands."""
    woken: int
    """How many waiting steps it woke."""


def wait_for(signal: str, timeout_seconds: float | None = None) -> Any:
    """Return this from a tool, to make a signal's payload the call's result.

    The tool is not run again, and no thread waits. After `timeout_seconds` the call fails with
    `signal_timeout`.
    """
    if timeout_seconds is not None and not (
        isinstance(timeout_seconds, int | float) and 0 <= timeout_seconds <= MAX_SECONDS
    ):
        raise InvalidInput(f"timeout_seconds must be a number from 0 to {MAX_SECONDS:,}.")
    return Wait(checked_signal_name(signal), timeout_seconds)


def checked_signal_name(name: object) -> str:
    """Return the name if a signal can have it, or raise InvalidInput."""
    is_text = isinstance(name, str) and name.isprintable() and name == name.strip()
    if is_text and 0 < len(str(name)) <= MAX_NAME_CHARACTERS:
        return str(name)
    raise InvalidInput(
        f"A signal's name is 1 to {MAX_NAME_CHARACTERS} printable characters with no space at either end, "
        f"not {describe_value(name)}."
    )
