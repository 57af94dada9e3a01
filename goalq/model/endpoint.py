"""One endpoint, called through the openai SDK."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from goalq.http.exchange import TransportError
from goalq.model.calls import ModelRequest
from goalq.model.routing import Route
from goalq.serialization.json_codec import dumps

if TYPE_CHECKING:
    from openai import OpenAI

_PAGE_SECONDS = 5


@dataclass(frozen=True)
class Response:
    """A whole HTTP response."""

    status: int
    headers: Mapping[str, str]
    text: str


class Endpoint:
    """Sends requests to one base URL. Each gives a response of any status, or raises `TransportError`."""

    def __init__(self, route: Route) -> None:
        import httpx2  # Slow, and a goal of tool steps has no endpoint.

        from goalq.http.transport import DeadlineTransport

        self._key = route.api_key
        self._headers = route.headers
        self._url = httpx2.URL(route.base_url)
        self._http = httpx2.Client(transport=DeadlineTransport(route.base_url))
        self._sdk: OpenAI | None = None
        self._loading = threading.Lock()

    def load(self) -> "OpenAI":
        """Return the SDK's client. The first call imports the SDK, which is slow."""
        with self._loading:
            if self._sdk is None:
                from openai import OpenAI

                # Given no key, the SDK would read OPENAI_API_KEY, which may be another provider's.
                self._sdk = OpenAI(
                    api_key=self._key or "none",
                    base_url=self._url.copy_with(query=None),
                    default_query=dict(self._url.params),
                    default_headers=self._headers,
                    max_retries=0,
                    http_client=self._http,
                )
            return self._sdk

    def post(self, path: str, body: dict[str, Any], request: ModelRequest, seconds: float) -> Response:
        """POST `body` to a path relative to the base URL, with headers that say whose call it is."""
        sdk = self.load()
        import httpx2
        from openai import APIConnectionError, APIStatusError

        # The SDK's typed method walks every message and builds a model of the reply. That costs more
        # than the rest of the call, and endpoints' replies do not keep to those types.
        try:
            response = sdk.post(
                f"/{path}",
                cast_to=httpx2.Response,
                content=dumps(body).encode(),
                options={"headers": _attribution(request), "timeout": seconds},
            )
        except APIStatusError as error:
            return _plain(error.response)
        except APIConnectionError as error:
            if isinstance(error.__cause__, TransportError):  # Version 2 of the SDK wraps every error.
                raise error.__cause__ from None
            raise TransportError(f"sent a reply that cannot be read ({error.__cause__})", sent=True) from None
        return _plain(response)

    def page(self, path: str) -> Response:
        """GET a path relative to the base URL. The SDK is not loaded for it."""
        import httpx2

        url = self._url.copy_with(path=f"{self._url.path.rstrip('/')}/").join(path)
        headers = ({"Authorization": f"Bearer {self._key}"} if self._key else {}) | self._headers
        try:
            return _plain(
                self._http.get(url, params=self._url.params, headers=headers, timeout=_PAGE_SECONDS)
            )
        except httpx2.HTTPError as error:
            raise TransportError(f"sent a reply that cannot be read ({error})", sent=True) from None

    def close(self) -> None:
        """Close the idle connections."""
        self._http.close()


def _plain(response: Any) -> Response:
    return Response(response.status_code, response.headers, response.content.decode("utf-8-sig", "replace"))


def _attribution(request: ModelRequest) -> dict[str, str]:
    values = {"X-Goalq-Role": request.role, "X-Goalq-Goal": request.goal_id, "X-Goalq-Step": request.step_id}
    return {name: quote(value, safe="", errors="replace") for name, value in values.items() if value}
