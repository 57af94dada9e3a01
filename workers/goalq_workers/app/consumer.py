"""Celery's consumer, without the per-message work that the store makes unnecessary."""

from typing import Any

from goalq.broker import consumer
from goalq.broker.app import SUBMIT_TASK
from goalq.broker.internals.acknowledgements import copy_only
from goalq.broker.internals.consumer import BatchingConsumer


class Consumer(consumer.Consumer, BatchingConsumer):
    """The workers' consumer, which uses `SubmitOnlyQoS` and batches task events."""

    def connect(self) -> Any:
        """Connect to the broker, and install `SubmitOnlyQoS`."""
        connection = super().connect()
        copy_only(SUBMIT_TASK, connection.default_channel)
        return connection
