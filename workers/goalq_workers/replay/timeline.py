"""When each job of a recording ran, which gives a replay its order."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple

from goalq.goal import Event
from goalq.store.records import PLAN, REPLAN, step_job

_REPAIRS = ("replan", "fallback", "revise")


class Run(NamedTuple):
    """A job's time from its first claim to its result, its failure or its patch, in milliseconds."""

    start: float = math.inf
    end: float = math.inf


class Timeline:
    """Read from a goal's events, and from the claims at which the replanner's prompts were made."""

    def __init__(self, events: Iterable[Event], replan_claims: Iterable[int]) -> None:
        self.runs: dict[str, deque[Run]] = defaultdict(deque, {PLAN: deque([Run(0, 0)])})
        self.first_entries: dict[str, int] = {}
        """For a step whose early work the finished plan threw away, where its transcript really starts."""
        self.plan_parts = 0
        self._claims = deque(dict.fromkeys(replan_claims))
        self._starts: dict[str, float] = {}
        self._discarded: set[str] = set()
        for event in events:
            self._read(event, round(event.at.timestamp() * 1000))
        for job, start in self._starts.items():
            self.runs[job].append(Run(start))
        if self._claims:
            self.runs[REPLAN].append(Run(self._claims[0], self._claims[0]))

    def next_run(self, job: str) -> Run:
        """Return the job's next run, which is at no time if the recording has none."""
        return self.runs[job][0] if self.runs[job] else Run()

    def turn_of(self, job: str) -> float:
        """Return the job's place in the order. A replanner knows of the steps that ended before it began."""
        run = self.next_run(job)
        return run.start + 0.5 if job == REPLAN else run.end

    def _read(self, event: Event, at: int) -> None:
        job = step_job(event.step or "")
        if event.type == "step.in_progress":
            self._starts.setdefault(job, at)
            if job in self._discarded:
                self._discarded.remove(job)
                self.first_entries[job] = event.data.get("entries", 0)
        elif event.type in ("step.completed", "step.failed"):
            self.runs[job].append(Run(self._starts.pop(job, at), at))
        elif event.type == "step.skipped" and job in self._starts:  # Its own condition was false.
            self.runs[job].append(Run(self._starts.pop(job), at))
        elif event.type == "plan.changed" and event.data.get("cause") in _REPAIRS:
            claims = [self._claims.popleft() for claim in list(self._claims) if claim <= at]
            self.runs[REPLAN].append(Run(claims[0] if claims else at, at))
        elif event.type == "plan.changed" and event.data.get("cause") == "plan":
            self.plan_parts += 1
            for replaced in map(step_job, event.data.get("replaced", ())):
                self._discarded.add(replaced)
                self._starts.pop(replaced, None)
                self.runs[replaced].clear()
