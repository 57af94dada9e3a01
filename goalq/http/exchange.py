"""What the callers of an HTTP exchange need, without the HTTP libraries, which are slow to import."""

from collections.abc import Callable
from contextvars import ContextVar

listener: ContextVar[Callable[[bytes], None] | None] = ContextVar("listener", default=None)
"""Is given each piece of a successful response as it arrives."""


class TransportError(Exception):
    """No whole response came. `sent` tells whether the request may have reached the endpoint."""

    def __init__(self, reason: str, *, sent: bool) -> None:
        super().__init__(reason)
        self.sent = sent
