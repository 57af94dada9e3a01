"""Serves the page. It holds no data, so it needs no key: its scripts send one to the API."""

import json
from dataclasses import asdict
from pathlib import Path

from fastapi import APIRouter, HTTPException
from fastapi.responses import FileResponse, Response

from goalq.goal.decision_kinds import DECISION_KINDS

STATIC = Path(__file__).parent / "static"

# Not left to `mimetypes`, which on Windows reads the registry and may call a script plain text.
MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}

POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    # Another site must not frame the Approve button.
    "frame-ancestors 'none'",
    # The browser itself then refuses to turn a string into markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
HEADERS = {
    "Content-Security-Policy": "; ".join(POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    # After an upgrade, a browser must not mix cached modules with new ones.
    "Cache-Control": "no-cache",
}

# A request picks from this table, and is never joined to a path.
FILES = {
    path.relative_to(STATIC).as_posix(): path for path in STATIC.rglob("*") if path.suffix in MEDIA_TYPES
}

router = APIRouter(include_in_schema=False)


@router.get("/")
async def page() -> FileResponse:
    """Serve the page."""
    return await asset("index.html")


@router.get("/static/decisions/kinds.js")
async def decision_kinds() -> Response:
    """Serve the table of the kinds of decision as a module."""
    table = json.dumps({name: asdict(kind) for name, kind in DECISION_KINDS.items()})
    return Response(f"export const KINDS = {table};", media_type=MEDIA_TYPES[".js"], headers=HEADERS)


@router.get("/static/{name:path}")
async def asset(name: str) -> FileResponse:
    """Serve one of the page's static files."""
    if (path := FILES.get(name)) is None:
        raise HTTPException(404, "The page has no such file.")
    return FileResponse(path, media_type=MEDIA_TYPES[path.suffix], headers=HEADERS)
