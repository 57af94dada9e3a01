"""Reads what a goal's review needs."""

from collections.abc import Iterator

from goalq.errors import NotFound
from goalq.goal import Event
from goalq.plan.state import PlanState
from goalq.review import Replan, Review, replans, review
from goalq.store.goals import events, queries
from goalq.store.records import REPLAN, step_job
from goalq.store.store import Store
from goalq.transcript import Noted


def review_of(store: Store, goal_id: str, tenant: str | None = None) -> Review:
    """Read a goal and build its review."""
    goal = queries.goal(store, goal_id, tenant)
    # Before the plan, which then has every step that an event names.
    happened = list(all_events(store, goal_id))
    state = queries.plan_state(store, goal_id)
    return review(goal, state, happened, _requests(store, goal_id, state))


def replans_of(store: Store, goal_id: str, state: PlanState) -> list[Replan]:
    """Read a goal's replans, without reading any result."""
    happened = [event for event in all_events(store, goal_id) if not event.step or event.step in state.steps]
    return list(replans(happened, state, _requests(store, goal_id, state)))


def all_events(store: Store, goal_id: str) -> Iterator[Event]:
    """Yield all of a goal's events so far."""
    after = None
    while (batch := events.page(store, goal_id, None, after)).events:
        yield from batch.events
        after = batch.last


def _requests(store: Store, goal_id: str, state: PlanState) -> dict[str, str]:
    """Each replan notes the steps that it has seen, so only their transcripts need be read."""

    def notes(job: str, name: str) -> list[Noted]:
        try:
            entries = queries.transcript(store, goal_id, job)
        except NotFound:
            return []
        return [entry for entry in entries if isinstance(entry, Noted) and entry.name == name]

    seen = {name for note in notes(REPLAN, "seen") for name in note.value if name in state.steps}
    return {name: note.value["reason"] for name in seen for note in notes(step_job(name), "revision")}
