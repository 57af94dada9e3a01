"""Submitting goals and following them."""

from goalq.client.async_client import AsyncClient, AsyncHandle
from goalq.client.client import Client
from goalq.client.handle import Handle

__all__ = ["AsyncClient", "AsyncHandle", "Client", "Handle"]
