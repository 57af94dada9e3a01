"""The HTTP API. `create_app(settings)` makes an ASGI app, which `goalq serve` runs."""

from goalq_api.http.app import create_app

__all__ = ["create_app"]
