"""A Celery app with connection pools of its own. Celery's are global, and shared with a user's app."""

from typing import Any

from celery import Celery
from celery.app.amqp import AMQP
from kombu.pools import ProducerPool

# For notifications and remote control. With no limit, kombu pools nothing and connects for every message.
PRODUCERS = 32


class _Amqp(AMQP):  # type: ignore[misc]
    _producer_pool: Any

    @property
    def producer_pool(self) -> Any:
        if self._producer_pool is None:
            self._producer_pool = ProducerPool(self.app.pool, limit=PRODUCERS)
        return self._producer_pool


class AppWithOwnPools(Celery):  # type: ignore[misc]
    """Makes its pools when it first publishes, and closes them with itself."""

    amqp_cls = _Amqp
    _pool: Any

    @property
    def pool(self) -> Any:
        """This app's own pool of broker connections."""
        if self._pool is None:
            self._ensure_after_fork()
            self._pool = self.connection_for_write().Pool(PRODUCERS)
        return self._pool

    def close(self) -> None:
        """Close this app's pooled connections."""
        if self._pool is not None:
            self._pool.force_close_all()
        self._after_fork()
        super().close()
