"""The ways in which a job leaves its worker before it has ended. None of them holds a thread."""

import random
from dataclasses import dataclass
from typing import Any

from goalq.goal import DecisionKind
from goalq.store.records import JobWait

FIRST_BACKOFF_SECONDS = 0.5
LONGEST_BACKOFF_SECONDS = 60


class Interrupt(Exception):
    """Raised to release a job before it has finished."""

    pass


@dataclass
class Delay(Interrupt):
    """Go on from the transcript after `seconds`, on any worker."""

    seconds: float
    reason: str
    outage: bool = False
    for_plan: bool = False
    """Go on only once the planner has finished."""
    waits_for: str | None = None
    """The kind of worker that the job needs, if this one cannot run it."""
    waits_until: float | None = None
    """When it stops waiting for such a worker, in ms of Redis's time."""


@dataclass
class NeedsDecision(Interrupt):
    """Wait for a person to decide about `call`."""

    kind: DecisionKind
    call: str
    reason: str
    tool: str | None = None
    arguments: dict[str, Any] | None = None
    step: str | None = None
    """The step that it concerns, if that is not the job's own."""
    role: str | None = None
    """The role that an API key needs in order to decide."""
    try_again_seconds: float | None = None


@dataclass
class Suspend(Interrupt):
    """Go on when the wait's signal arrives, or at `wake_at`, in ms of Redis's time."""

    wait: JobWait
    wake_at: int | None
    reason: str


class SkipStep(Interrupt):
    """The step's condition is false."""


@dataclass
class AbortGoal(Interrupt):
    """The goal cannot pay for the next call, so it fails with no replan."""

    code: str
    message: str


def backoff(failures: int) -> float:
    """Seconds to wait after `failures` earlier ones. The jitter spreads jobs that failed together."""
    return min(FIRST_BACKOFF_SECONDS * 2.0 ** min(failures, 20), LONGEST_BACKOFF_SECONDS) * random.uniform(
        0.5, 1
    )
