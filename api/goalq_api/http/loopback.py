"""The guard of a server without keys: this machine's own programs and the page, and nobody else."""

import re

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from goalq_api.bind_address import is_loopback
from goalq_api.http.problems import HttpProblem

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9.-]+))(?::[0-9]{1,5})?")


class LoopbackOnly:
    """Middleware that refuses requests from other machines and from other sites' pages."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Refuse one ASGI request with 403, or pass it on."""
        if scope["type"] == "http" and (cause := _objection(scope)):
            detail = f"This server has no keys, so it refuses {cause}. Set GOALQ_API_KEYS to serve others."
            await HttpProblem(403, "forbidden", detail).response()(scope, receive, send)
        else:
            await self._app(scope, receive, send)


def _objection(scope: Scope) -> str | None:
    headers = Headers(scope=scope)
    host = headers.get("host", "").lower()
    named = _HOST.fullmatch(host)
    if scope.get("client") and not is_loopback(scope["client"][0]):
        return "requests from other machines"
    # Another site can point its own name at 127.0.0.1, and so become this server's origin.
    if not named or not is_loopback(named[1] or named[2]):
        return "any Host but localhost or a loopback address"
    own_origin = f"{scope['scheme']}://{host}"
    foreign = headers.get("origin", own_origin).lower() != own_origin
    fetched = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    link_to_page = (scope["method"], scope["path"], headers.get("sec-fetch-dest")) == ("GET", "/", "document")
    return "requests from other sites' pages" if foreign or (fetched and not link_to_page) else None
