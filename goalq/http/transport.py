"""HTTP for the SDK, with a deadline on the whole exchange.

The stock transport times each read alone, so a server that trickles bytes holds it for ever. Its pool
also polls every idle socket, under one lock, on each request, which hundreds of threads feel.
"""

import ssl
import time
from functools import cached_property
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpcore2
import httpx2

from goalq.http.exchange import TransportError, listener

CONNECT_SECONDS = 10
RESPONSE_BYTES = 64_000_000
# Just under uvicorn's five seconds, so that no request goes out on a connection that vLLM is closing.
_KEEP_ALIVE_SECONDS = 4


class _Clock(httpcore2.SyncBackend):
    """Opens connections whose reads and writes all end by `deadline`."""

    deadline = 0.0

    def left(self, limit: float = float("inf")) -> float:
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise httpcore2.ReadTimeout
        return min(left, limit)

    def connect_tcp(self, host: str, port: int, *args: Any, **kwargs: Any) -> httpcore2.NetworkStream:
        return _TimedStream(super().connect_tcp(host, port, self.left(CONNECT_SECONDS)), self)


class _TimedStream(httpcore2.NetworkStream):
    def __init__(self, stream: httpcore2.NetworkStream, clock: _Clock) -> None:
        self._stream = stream
        self._clock = clock

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._stream.read(max_bytes, self._clock.left())

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._stream.write(buffer, self._clock.left())

    def close(self) -> None:
        self._stream.close()

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore2.NetworkStream:
        secured = self._stream.start_tls(ssl_context, server_hostname, self._clock.left(CONNECT_SECONDS))
        return _TimedStream(secured, self._clock)

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)


class DeadlineTransport(httpx2.BaseTransport):
    """Reads each response whole within the request's read timeout, on a connection that it has to itself."""

    def __init__(self, base_url: str) -> None:
        self._url = httpx2.URL(base_url)
        self._idle: list[tuple[httpcore2.ConnectionPool, _Clock]] = []

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        """Send the request and read its whole response. Raises `TransportError`."""
        seconds = request.extensions["timeout"]["read"]
        pool, clock = self._take()
        clock.deadline = time.monotonic() + seconds
        try:
            return _exchange(pool, request, clock)
        except (httpcore2.ConnectError, httpcore2.ConnectTimeout, httpcore2.ProxyError, ImportError) as error:
            raise TransportError(f"cannot be reached ({error})", sent=False) from None
        except httpcore2.TimeoutException:
            raise TransportError(f"did not finish its reply within {seconds:.3g} s", sent=True) from None
        except (httpcore2.NetworkError, httpcore2.ProtocolError, OSError) as error:
            raise TransportError(f"broke off its reply ({error})", sent=True) from None
        finally:
            self._idle.append((pool, clock))

    def close(self) -> None:
        """Close the idle connections."""
        while self._idle:
            self._idle.pop()[0].close()

    def _take(self) -> tuple[httpcore2.ConnectionPool, _Clock]:
        try:
            return self._idle.pop()
        except IndexError:
            clock = _Clock()
        pool = httpcore2.ConnectionPool(
            self._tls, self._proxy, keepalive_expiry=_KEEP_ALIVE_SECONDS, network_backend=clock
        )
        return pool, clock

    @cached_property
    def _tls(self) -> ssl.SSLContext | None:
        return httpx2.create_ssl_context() if self._url.scheme == "https" else None

    @cached_property
    def _proxy(self) -> httpcore2.Proxy | None:
        proxies = getproxies()
        url = proxies.get(self._url.scheme) or proxies.get("all")
        local = self._url.host in ("localhost", "127.0.0.1", "::1")
        if not url or local or proxy_bypass(self._url.netloc.decode()):
            return None
        proxy = httpx2.Proxy(url if "://" in url else f"http://{url}")
        return httpcore2.Proxy(str(proxy.url), auth=proxy.raw_auth)


def _exchange(pool: httpcore2.ConnectionPool, request: httpx2.Request, clock: _Clock) -> httpx2.Response:
    url = request.url
    target = httpcore2.URL(scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path)
    body = bytearray()
    with pool.stream(request.method, target, headers=request.headers.raw, content=request.read()) as response:
        # A body whose length is known was whole before it was sent.
        headers = httpx2.Headers(response.headers)
        tell = listener.get() if response.status == 200 and "content-length" not in headers else None
        for piece in response.iter_stream():
            body += piece
            if tell:
                began = time.monotonic()
                tell(piece)
                # The listener may have waited for Redis, which is no delay of the endpoint's.
                clock.deadline += time.monotonic() - began
            if len(body) > RESPONSE_BYTES:
                raise TransportError(f"sent more than {RESPONSE_BYTES:,} bytes in one reply", sent=True)
    return httpx2.Response(response.status, headers=response.headers, stream=httpx2.ByteStream(bytes(body)))
