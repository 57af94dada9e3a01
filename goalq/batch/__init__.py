"""Batches: one goal for each row of a table, under one shared cap."""

from goalq.batch.models import Batch, BatchLimits, RowResult

__all__ = ["Batch", "BatchLimits", "RowResult"]
