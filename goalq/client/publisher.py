"""Publishing the jobs that a client's own writes made ready."""

import logging
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from goalq.store.records import Window

log = logging.getLogger(__name__)


class Publisher:
    """Sends a client's ready jobs to the broker."""

    def __init__(self, url: str) -> None:
        self._url = url

    @cached_property
    def app(self) -> Any:
        """The Celery app, created on first use because importing Celery is slow."""
        from goalq.broker.app import make_app

        return make_app(self._url)

    def publish(self, windows: Sequence[Window]) -> None:
        """Offer each ready job by itself; its worker compiles what follows it."""
        if not windows:
            return
        from goalq.broker.app import offer

        try:
            for window in windows:
                for job in window.ready:
                    offer(self.app, window, job).apply_async(retry=False, add_to_parent=False)
        except Exception as error:
            # The change is stored. Raising would invite the caller to make it twice.
            log.warning("An offer was not published, so a worker's sweeper will send it: %s", error)

    def close(self) -> None:
        """Close the broker connections, if any were opened."""
        if "app" in vars(self):
            self.app.close()
