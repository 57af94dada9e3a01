"""A loopback proxy that records model replies, and reuses one when its request has not changed.

It works on HTTP bodies, so it serves any client and wire protocol. A streamed reply is passed on
once it is complete.
"""

import hashlib
import json
import re
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from email.message import Message as Headers
from pathlib import Path
from typing import Any, Self

import httpx2
from pydantic import BaseModel

from goalq.testing.scripted_model.protocol import Raw
from goalq.testing.scripted_model.server import LoopbackServer
from goalq_api.evaluation.results import write_atomically

GOAL_HEADER = "X-Goalq-Goal"

_ATTRIBUTION_FIELDS = {"user", "safety_identifier", "prompt_cache_key", "metadata"}
_CALL_ID_FIELDS = {"id", "tool_call_id", "call_id"}
_ERROR = re.compile(r'^(data: ?)?\{\s*"error"\s*:\s*[{"]', re.MULTILINE)
_HOP_HEADERS = {"host", "connection", "content-length", "content-encoding", "transfer-encoding"}


class Exchange(BaseModel):
    """A request to a model, and the reply."""

    role: str
    request: dict[str, Any]
    status: int
    content_type: str
    reply: str
    seconds: float
    reused: bool = False

    @property
    def succeeded(self) -> bool:
        """Whether the reply is worth keeping. Some endpoints send an error with status 200."""
        return self.status == 200 and not _ERROR.search(self.reply)


class ReplyCache:
    """Serves `url` in place of `upstream` while it is entered. Processes may share `folder`."""

    def __init__(self, upstream: str, folder: Path, timeout: float) -> None:
        self._upstream = httpx2.URL(upstream)
        self._folder = folder
        self._timeout = timeout
        self._lock = threading.Lock()
        self._repeats: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._exchanges: defaultdict[str, list[Exchange]] = defaultdict(list)

    def __enter__(self) -> Self:
        self._http = httpx2.Client(timeout=self._timeout, limits=httpx2.Limits(max_keepalive_connections=0))
        self._server = LoopbackServer(self._respond)
        return self

    def __exit__(self, *_: object) -> None:
        self._server.stop()
        self._http.close()

    @property
    def url(self) -> str:
        """The base URL to give to a client."""
        return str(self._upstream.copy_with(scheme="http", host="127.0.0.1", port=self._server.port))

    def with_upstream_named(self, message: str) -> str:
        """Replace this proxy's address in an error message with the endpoint's."""
        upstream = f"{self._upstream.scheme}://{self._upstream.netloc.decode()}"
        return message.replace(f"http://127.0.0.1:{self._server.port}", upstream)

    def take_exchanges(self, goal_id: str) -> list[Exchange]:
        """Return the exchanges whose requests named this goal in `GOAL_HEADER`, and forget them."""
        with self._lock:
            self._repeats.pop(goal_id, None)
            return self._exchanges.pop(goal_id, [])

    def _respond(self, route: str, headers: Headers, body: bytes) -> Raw:
        method, target = route.split(" ", 1)
        if method != "POST":
            return self._forward(method, target, headers, body)
        goal_id, request = headers.get(GOAL_HEADER, ""), json.loads(body)
        key = request_key(request)
        with self._lock:
            # A goal that repeats a request wants another sample, not the same reply again.
            path = self._folder / f"{key}-{self._repeats[goal_id][key]}.json"
            self._repeats[goal_id][key] += 1
        if path.exists():
            exchange = Exchange.model_validate_json(path.read_bytes()).model_copy(update={"reused": True})
            response = Raw(body=exchange.reply, headers={"Content-Type": exchange.content_type})
        else:
            started = time.monotonic()
            response = self._forward(method, target, headers, body)
            exchange = Exchange(
                role=headers.get("X-Goalq-Role", ""),
                request=request,
                status=response.status,
                content_type=response.headers.get("content-type", "application/json"),
                reply=str(response.body),
                seconds=round(time.monotonic() - started, 1),
            )
            if exchange.succeeded:
                write_atomically(path, exchange.model_dump_json())
        with self._lock:
            self._exchanges[goal_id].append(exchange)
            self._repeats[goal_id][key] -= not exchange.succeeded
        return response

    def _forward(self, method: str, target: str, headers: Headers, body: bytes) -> Raw:
        url = self._upstream.copy_with(raw_path=target.encode(), userinfo=b"")
        try:
            response = self._http.request(method, url, headers=_end_to_end(headers.items()), content=body)
        except httpx2.HTTPError as error:
            return Raw(502, {"error": {"message": f"{url.host} did not reply: {error}"}})
        return Raw(response.status_code, response.text, _end_to_end(response.headers.items()))


def request_key(request: dict[str, Any]) -> str:
    """Hash a request body without the parts that differ from run to run: attribution and call ids."""
    numbers: dict[str, int] = {}

    def numbered(value: Any) -> Any:
        if isinstance(value, list):
            return [numbered(item) for item in value]
        if not isinstance(value, dict):
            return value
        return {
            name: numbers.setdefault(item, len(numbers))
            if name in _CALL_ID_FIELDS and isinstance(item, str)
            else numbered(item)
            for name, item in value.items()
        }

    stable = {
        name: numbered(value) if name in ("messages", "input") else value
        for name, value in sorted(request.items())
        if name not in _ATTRIBUTION_FIELDS
    }
    return hashlib.sha256(json.dumps(stable).encode()).hexdigest()[:32]


def _end_to_end(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    return {name.lower(): value for name, value in headers if name.lower() not in _HOP_HEADERS}
