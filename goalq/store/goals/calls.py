"""Reads the tool calls that a goal's steps have made, from their transcripts."""

from collections.abc import Iterator, Sequence

from goalq.goal.expect import RecordedCall
from goalq.redis_keys import key
from goalq.store.goals import queries, results
from goalq.store.goals.reader import read_one
from goalq.store.records import JobRecord, step_of
from goalq.store.store import Store
from goalq.transcript import Called, Returned

_ENTRIES_AT_ONCE = 200


def of_steps(store: Store, goal_id: str, step_ids: Sequence[str]) -> Iterator[tuple[str, RecordedCall]]:
    """Yield each call that has ended, after its step's id. Steps come in the order given."""
    (stored,) = queries.step_parts(store, goal_id, step_ids, "jobs")
    jobs = (JobRecord.model_validate_json(job) for job in stored if job)
    places = [(job.name, index) for job in jobs for index in range(job.length)]
    started: dict[tuple[str, str], Called] = {}
    for first in range(0, len(places), _ENTRIES_AT_ONCE):
        some = places[first : first + _ENTRIES_AT_ONCE]
        for (job, _), found in zip(some, _entries(store, goal_id, some), strict=True):
            entry = found and results.load_entry(store, goal_id, found)
            if isinstance(entry, Called):
                started[job, entry.call] = entry
            elif isinstance(entry, Returned) and (call := started.pop((job, entry.call), None)):
                made = RecordedCall(tool=call.tool, args=call.args, result=entry.result, error=entry.error)
                yield step_of(job) or job, made


def _entries(store: Store, goal_id: str, places: Sequence[tuple[str, int]]) -> list[bytes | None]:
    fields = [f"{index}:{job}" for job, index in places]
    return list(read_one(store, goal_id, lambda redis: redis.hmget(key("transcript", goal_id), fields)))
