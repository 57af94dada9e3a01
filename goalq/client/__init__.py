"""Submitting goals and following them."""

from goalq.client.async_client import AsyncBatchHandle, AsyncClient, AsyncHandle
from goalq.client.batches import BatchHandle
from goalq.client.client import Client
from goalq.client.handle import Handle

__all__ = ["AsyncBatchHandle", "AsyncClient", "AsyncHandle", "BatchHandle", "Client", "Handle"]
