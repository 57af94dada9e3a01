"""Reading a URL on a listed host, within limits of size and time."""

import asyncio
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from ssl import SSLContext
from typing import TYPE_CHECKING

import webencodings

from goalq.errors import SetupError
from goalq.security.allowlist import allows, is_entry
from goalq.serialization.decoding import decode
from goalq.tools.base import Tool
from goalq.tools.tool import tool
from goalq_workers.tools.builtin.html_to_text import page_text

if TYPE_CHECKING:
    import httpx2

MAX_BYTES = 5_000_000
MAX_SECONDS = 30.0
MAX_REDIRECTS = 5


def fetch_tool(hosts: Sequence[str], *, max_bytes: int = MAX_BYTES, seconds: float = MAX_SECONDS) -> Tool:
    """Return the `fetch` tool, which can reach only `hosts`."""
    if not all(map(is_entry, hosts)):
        raise SetupError(
            "GOALQ_FETCH_HOSTS is not valid: list hosts such as example.com, example.com:8443 or "
            "*.example.com, with no scheme or path."
        )

    @tool(effect="read", untrusted=True, description=f"Get the text at a URL on: {', '.join(hosts)}.")
    async def fetch(url: str) -> str:
        try:
            # Read timeouts alone would let a server that drips bytes go on for ever.
            async with asyncio.timeout(seconds):
                page = await _download(url.strip(), hosts, max_bytes)
        except TimeoutError:
            raise TimeoutError(f"The download did not end within {seconds:g} s.") from None
        if page.status >= 400:
            raise ValueError(f"The server answered HTTP {page.status}. {page.excerpt()}".strip())
        text = await asyncio.to_thread(page.text)
        return text if page.whole else f"{text}\n[cut off: only the first {max_bytes} bytes were read]"

    return fetch


@dataclass(frozen=True)
class _Page:
    status: int
    is_html: bool
    charset: str | None
    body: bytes
    whole: bool

    def text(self) -> str:
        if declared := webencodings.lookup(self.charset or ""):
            text = webencodings.decode(self.body, declared)[0]
        else:
            text = decode(self.body, "The page", truncated=not self.whole)
        return page_text(text) if self.is_html else text

    def excerpt(self) -> str:
        try:
            return replace(self, body=self.body[:20_000], whole=False).text()[:300]
        except ValueError:
            return ""


async def _download(url: str, hosts: Sequence[str], max_bytes: int) -> _Page:
    import httpx2

    headers = {"Accept-Encoding": "gzip", "User-Agent": "goalq"}
    async with httpx2.AsyncClient(headers=headers, timeout=None, verify=_certificates()) as client:
        for _ in range(MAX_REDIRECTS + 1):
            if not allows(hosts, url):
                raise PermissionError(
                    f"{url[:200]} is not an http(s) URL on a listed host: {', '.join(hosts)}."
                )
            async with client.stream("GET", url, follow_redirects=False) as response:
                if not response.next_request:
                    return await _read(response, max_bytes)
                url = str(response.next_request.url)
    raise ValueError(f"The URL redirects more than {MAX_REDIRECTS} times.")


@cache
def _certificates() -> SSLContext:
    import httpx2

    return httpx2.create_ssl_context()


async def _read(response: "httpx2.Response", max_bytes: int) -> _Page:
    """Inflate here, a bounded piece at a time: a few kilobytes of gzip can hold gigabytes."""
    encoding = response.headers.get("content-encoding", "").lower()
    if encoding not in ("", "identity", "gzip", "x-gzip", "deflate"):
        raise ValueError(f"The server used the content encoding {encoding!r}, which was not asked for.")
    inflater = None if encoding in ("", "identity") else zlib.decompressobj(32 + zlib.MAX_WBITS)
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += inflater.decompress(chunk, max_bytes + 1 - len(body)) if inflater else chunk
        if len(body) > max_bytes or (inflater and inflater.eof):
            break
    is_html = "html" in response.headers.get("content-type", "").lower()
    whole = len(body) <= max_bytes
    if whole and body and inflater and not inflater.eof:
        raise ValueError("The compressed page ended early.")
    return _Page(response.status_code, is_html, response.charset_encoding, bytes(body[:max_bytes]), whole)
