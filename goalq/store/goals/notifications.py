"""The delivery status of a goal's notifications: its webhooks and `notify` tasks."""

from typing import Literal

from goalq.goal import GoalStatus
from goalq.redis_keys import key
from goalq.serialization.data_model import DataModel
from goalq.serialization.timestamps import Moment
from goalq.store.goals import queries
from goalq.store.goals.reader import read_one
from goalq.store.records import NOTICE, JobRecord
from goalq.store.store import Store
from goalq.transcript import Failed, Noted

Channel = Literal["webhook", "notify"]
NoticeStatus = Literal["pending", "delivered", "failed", "outdated"]

TRY, OUTDATED = "try:", "outdated"
"""The names of the notes in a notification's transcript. Each try's has a suffix of its own."""


class Try(DataModel):
    """One attempt to deliver a notification."""

    channel: Channel
    at: Moment
    error: str | None = None


class Notice(DataModel):
    """One notification and its attempts. It is `outdated` if the goal moved on before it was delivered."""

    announces: GoalStatus
    status: NoticeStatus
    error: str | None = None
    tries: list[Try]


def of_goal(store: Store, goal_id: str) -> list[Notice]:
    """Read a goal's notifications, oldest first."""
    return [_notice(store, goal_id, job) for job in _jobs(store, goal_id)]


def has_successor(store: Store, goal_id: str, job: str) -> bool:
    """Whether the goal has a later notification than this job's."""
    return _job(store, goal_id, int(job.partition(":")[2]) + 1) is not None


def all_tried(store: Store, goal_id: str) -> bool:
    """Whether a worker has tried every notification at least once."""
    return all(job.phase in ("completed", "failed") or job.outages for job in _jobs(store, goal_id))


def _jobs(store: Store, goal_id: str) -> list[JobRecord]:
    jobs: list[JobRecord] = []
    while job := _job(store, goal_id, len(jobs) + 1):
        jobs.append(job)
    return jobs


def _job(store: Store, goal_id: str, number: int) -> JobRecord | None:
    state = read_one(store, goal_id, lambda redis: redis.hget(key("jobs", goal_id), f"{NOTICE}:{number}"))
    return JobRecord.model_validate_json(state) if state else None


def _notice(store: Store, goal_id: str, job: JobRecord) -> Notice:
    entries = queries.transcript(store, goal_id, job.name)
    notes = {entry.name: entry.value for entry in entries if isinstance(entry, Noted)}
    ends = {"completed": OUTDATED if OUTDATED in notes else "delivered", "failed": "failed"}
    return Notice.model_validate(
        {
            "announces": job.announces,
            "status": ends.get(job.phase, "pending"),
            "error": next((entry.error for entry in entries if isinstance(entry, Failed)), None),
            "tries": [value for name, value in notes.items() if name.startswith(TRY)],
        }
    )
