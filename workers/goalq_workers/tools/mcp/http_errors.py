"""The HTTP failures which prove that an MCP server ran no tool."""

import httpx2

REFUSING_STATUSES = (401, 403, 429)


class Refused(httpx2.RequestError):
    """The request was refused before any tool ran."""


NEVER_ARRIVED = (httpx2.ConnectError, httpx2.ConnectTimeout, Refused)
