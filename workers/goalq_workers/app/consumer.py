"""Celery's consumer, without the work for each message that the store makes needless."""

from typing import Any

from goalq.broker import consumer
from goalq.broker.app import SUBMIT_TASK
from goalq.broker.internals.acknowledgements import copy_only
from goalq.broker.internals.consumer import BatchingConsumer


class Consumer(consumer.Consumer, BatchingConsumer):
    """Keeps a copy of an unacknowledged message only if it is a submission.

    An offer that dies with its worker is made again by the sweeper.
    """

    def connect(self) -> Any:
        """Connect to the broker, and install `SubmitOnlyQoS`."""
        connection = super().connect()
        copy_only(SUBMIT_TASK, connection.default_channel)
        return connection
