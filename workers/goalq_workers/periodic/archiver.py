"""Moves ended goals to the archive, and applies this worker's `GOALQ_KEEP_SECONDS` to those already ended.

Every worker runs one, with no leader. It has a thread of its own, so a slow archive delays no job.
"""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from goalq.errors import ArchiveUnavailable
from goalq.settings import Settings
from goalq.store import archiving
from goalq.store.archive import location, status
from goalq.store.archive.objects import TIMEOUT_SECONDS, Objects, objects_at
from goalq.store.history import retention
from goalq.store.store import Store
from goalq_workers.periodic.base import PeriodicThread

log = logging.getLogger(__name__)

INTERVAL_SECONDS = 0.5
# With nothing to do, the archive is asked this often whether it is there.
CHECK_SECONDS = 30
AFTER_FAILURE_SECONDS = 2
RESTART_SECONDS = 10
GOALS_AT_ONCE = 8


class Archiver(PeriodicThread):
    """Without `GOALQ_ARCHIVE_URL` it archives nothing, but still deletes what has expired in the archive."""

    def __init__(self, store: Store, settings: Settings) -> None:
        super().__init__()
        self._store, self._settings = store.with_retry_timeout(0), settings
        if settings.archive_url:
            objects_at(settings.archive_url)  # A mistyped URL stops the worker's start.
        # A default must not cut short what a submitter's own setting has asked for.
        self._keep = settings.keep_seconds if "keep_seconds" in settings.model_fields_set else None
        self._next_check = self._next_restart = 0.0
        self._passed = self._kept = 0
        self._failing = False

    def tick(self) -> float:
        """Do one slice of each task. Returns 0 if any has more to do."""
        more = self._expire_early()
        try:
            more |= self._use_archive()
        except ArchiveUnavailable as error:
            if not self._failing:
                log.warning("Ended goals stay in Redis until the archive is back. %s", error)
            self._failing, self._next_check = True, 0
            status.report_error(self._store, str(error), 2 * TIMEOUT_SECONDS)
            return 0 if more else AFTER_FAILURE_SECONDS
        if self._failing:
            log.warning("The archive is back.")
            status.clear_error(self._store)
            self._failing = False
        return 0 if more else INTERVAL_SECONDS

    def _expire_early(self) -> bool:
        if self._keep is None:
            return False
        self._kept, more = retention.expire_early(self._store, self._keep, self._kept)
        # The goals that were passed over go in their own time, which shifts the offset.
        if not more and time.monotonic() >= self._next_restart:
            self._kept, self._next_restart = 0, time.monotonic() + RESTART_SECONDS
        return more

    def _use_archive(self) -> bool:
        store = self._store
        if location.url_of(store) is None:
            return False
        if time.monotonic() >= self._next_check:
            location.verified(store)
            self._next_check = time.monotonic() + CHECK_SECONDS
        return self._archive_goals() | archiving.expire(store, self._keep) | archiving.purge(store)

    def _archive_goals(self) -> bool:
        settings = self._settings
        if not settings.archive_url:
            return False
        times = settings.archive_after_seconds, settings.lease_seconds
        claim = archiving.claim(self._store, *times, self._passed, GOALS_AT_ONCE)
        self._passed = claim.offset or 0
        if claim.goals:
            objects: Objects = location.verified(self._store)
            with ThreadPoolExecutor(GOALS_AT_ONCE) as pool:
                list(pool.map(partial(archiving.archive, self._store, objects), claim.goals))
        return claim.offset is not None
