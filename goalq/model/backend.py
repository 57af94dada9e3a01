"""What a wire protocol implements, and the helpers that the protocols share.

Transcripts hold Chat Completions messages. A backend converts them to its protocol, and its replies back.
"""

import json
import re
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from goalq.model.calls import ChatMessage, ModelRequest
from goalq.model.capabilities.models import Capabilities
from goalq.model.endpoint import Response
from goalq.model.messages import mapping
from goalq.model.provider_errors import ProviderError, read_provider_error
from goalq.model.routing import Route


@dataclass
class Completion:
    """One response as a Chat Completions message, not yet checked."""

    message: ChatMessage = field(default_factory=dict)
    finish_reason: str | None = None
    usage: dict[str, Any] = field(default_factory=dict)
    server: str | None = None
    """The inference server that the response shows itself to come from."""
    lost_output: bool = False
    """Whether the model may have written more than arrived."""
    commentary: bool = False
    """Whether its text only says what the model is about to do."""
    service_tier: Any = None


class Backend(Protocol):
    """One wire protocol."""

    path: str
    """Where requests are posted, relative to the base URL."""

    def body(self, request: ModelRequest, route: Route, capabilities: Capabilities) -> dict[str, Any]:
        """Build the body of a request that `adapt` has already fitted to `capabilities`."""

    def read(self, response: Response, route: Route) -> Completion:
        """Read a successful response, whole or streamed. Raises `ProviderError` or `TransportError`."""

    def read_event(self, event: dict[str, Any]) -> tuple[str, bool]:
        """Return what one event of a stream adds to the content, and whether it ends the reply."""


def json_object(text: str) -> dict[str, Any]:
    """Parse a JSON object. Anything else gives an empty one."""
    try:
        # NaN has no place in a stored transcript.
        return mapping(json.loads(text, strict=False, parse_constant=lambda _: None))
    except (ValueError, RecursionError):
        return {}


def is_stream(response: Response) -> bool:
    """Tell from the body, since some endpoints stream unasked and others ignore the wish for a stream."""
    return response.text.lstrip().startswith(("data:", "event:", "id:", "retry:", ":"))


def event_data(text: str) -> list[str]:
    """Return the data of each server-sent event. It may span lines, or lack its blank line."""
    events: list[str] = []
    is_open = False
    for line in re.split(r"\r\n?|\n", text):
        if line.startswith("data:"):
            before = events.pop() if is_open and not json_object(events[-1]) else ""
            events.append(f"{before}{line[5:]}".strip())
            is_open = events[-1].startswith("{")
        elif not line:
            is_open = False
    return events


def is_garbled(events: list[str]) -> bool:
    """Whether an event was damaged on its way, so that a piece of the reply is missing."""
    return any(data.startswith('{"') and not json_object(data) for data in events)


def error_in_success(response: Response, error: Any, *, after_output: bool) -> ProviderError:
    """Read an error that came with status 200."""
    return replace(read_provider_error(200, response.headers, json.dumps(error)), after_output=after_output)
