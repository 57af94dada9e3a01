"""A worker's writes that belong to no single job: canvases, heartbeats and sweeps."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

from goalq.store.jobs.lease import Lease
from goalq.store.records import Window
from goalq.store.store import Store


def register_canvas(store: Store, window: Window, canvas: str, jobs: list[str]) -> bool:
    """Record that `canvas` carries the jobs. False if the window is out of date."""
    args = {"goal": window.goal, "version": window.version, "level": window.level}
    return not store.run("register_canvas", {**args, "canvas": canvas, "jobs": jobs}).refused


def renew(store: Store, leases: Sequence[Lease], seconds: float) -> None:
    """Extend the leases by `seconds`, in one round trip."""
    until = time.monotonic() + seconds
    reply = store.run("renew", {"leases": [lease.identity for lease in leases], "lease": seconds * 1000})
    lost = {token.decode() for token in reply.data}
    for lease in leases:
        lease.held_until = 0 if lease.token in lost else until


@dataclass(frozen=True)
class Sweep:
    """The result of one sweep: work to publish, and when to sweep next."""

    windows: list[Window]
    at: float
    """Redis's time, to pass to the caller's next sweep."""
    next_seconds: float


def sweep(store: Store, lease_seconds: float, last: float | None = None, after_outage: bool = False) -> Sweep:
    """Act on the timers that are due."""
    reply = store.run(
        "sweep", {"lease": lease_seconds * 1000, "last_sweep": last, "after_outage": after_outage}
    )
    return Sweep(reply.windows, reply.fields["now"], reply.fields.get("next_ms", math.inf) / 1000)
