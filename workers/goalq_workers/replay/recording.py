"""An exported goal, loaded into a store and read back job by job."""

import json
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from redis.exceptions import RedisError

from goalq.errors import InvalidInput, NotFound
from goalq.goal import Goal
from goalq.goal.spec import GoalSpec
from goalq.redis_keys import key
from goalq.serialization.decoding import decode
from goalq.store import document
from goalq.store.goals import decisions, ledger, queries
from goalq.store.history import prompts
from goalq.store.history.prompts import Recorded
from goalq.store.history.review import all_events
from goalq.store.records import NOTICE, REPLAN, UNDO, JobRecord, kind_of, step_of
from goalq.store.store import Store
from goalq.transcript import Called, Decided, Entry, Failed, Noted, Replied, Returned
from goalq_workers.handlers.answer import UNREAD
from goalq_workers.job.journal import OVERFLOW
from goalq_workers.replay.timeline import Timeline

Source = str | PathLike[str] | Mapping[str, Any]

MAX_FILE_BYTES = 500_000_000


class Attempt:
    """One attempt of a job. The replay takes its entries off the front."""

    def __init__(self) -> None:
        self.replies: dict[str, deque[tuple[int, Replied | None]]] = defaultdict(deque)
        """By role, each with its position in the transcript. None stands for an overflow."""
        self.calls: dict[str, deque[Entry]] = defaultdict(deque)
        """By call: its starts, results and decisions, and the notes made while it ran."""
        self.notes: dict[str, deque[Any]] = defaultdict(deque)
        self.messages: dict[int, Noted] = {}
        """The notes of the messages that people sent, by their positions in the transcript."""
        self.failure: Failed | None = None
        self.failure_at: int | None = None


class Track:
    """All that one job recorded."""

    def __init__(
        self, record: JobRecord | None, entries: list[Entry], sent: list[Recorded], first: int = 0
    ) -> None:
        self.entries = entries
        self.name = (step_of(record.name) or record.name) if record else ""
        self.ended = record is not None and record.phase in ("completed", "failed", "not_taken")
        """Whether the recording has all of it. A cancel, a patch or the export can cut a job short."""
        self.prompts = {each.prompt.entry: each for each in sent}
        self._attempts = deque(_attempts(entries, first))

    @property
    def attempt(self) -> Attempt:
        """The attempt that the replay has reached."""
        return self._attempts[0]

    def next_attempt(self) -> None:
        """Move on after a failure, if the recording has one here too."""
        if self.attempt.failure:
            self._attempts.popleft()


class Recording:
    """Reads an export by loading it into `store`. Raises InvalidInput if it is not a whole export."""

    def __init__(self, store: Store, source: Source) -> None:
        export = read_export(source)
        try:
            self._load(store, export)
        except (LookupError, TypeError, ValueError, AttributeError, NotFound, RedisError) as error:
            cause = f"{type(error).__name__}: {error}".partition("\n")[0][:200]
            raise InvalidInput(
                f"{_name(source)} is a damaged export ({cause}). Export the goal again."
            ) from None

    def track(self, job: str) -> Track:
        """Return the job's track, which is empty if the recording has no such job."""
        return self.tracks.setdefault(job, Track(None, [], []))

    def _load(self, store: Store, export: dict[str, Any]) -> None:
        for each in (export, *export.get("earlier", ())):
            _write(store, each["id"], each["keys"])
        goal_id = export["id"]
        self.record = queries.record(store, goal_id)
        self.goal: Goal = queries.goal(store, goal_id)
        self.actions = decisions.with_details(store, self.record)
        fields = queries.submitted_fields(store, goal_id, None)
        self.spec = GoalSpec.model_validate(fields | {"plan": queries.submitted_plan(store, goal_id)})
        claims = (each.claimed_at for each in prompts.of_job(store, goal_id, REPLAN, missing_ok=True))
        self.timeline = Timeline(all_events(store, goal_id), claims)
        self.effects = ledger.effects(store, goal_id)
        self.tracks: dict[str, Track] = {}
        for state in store.read(lambda redis: redis.hvals(key("jobs", goal_id))):
            job = JobRecord.model_validate_json(state)
            if kind_of(job.name) not in (NOTICE, UNDO):
                entries = queries.transcript(store, goal_id, job.name)
                sent = prompts.of_job(store, goal_id, job.name)
                first = self.timeline.first_entries.get(job.name, 0)
                self.tracks[job.name] = Track(job, entries, sent, first)


def read_export(source: Source) -> dict[str, Any]:
    """Return an export's document, if it is of a version that can be read. Raises InvalidInput."""
    return document.checked(
        dict(source) if isinstance(source, Mapping) else _read(Path(source)), _name(source)
    )


def _name(source: Source) -> str:
    return "The document" if isinstance(source, Mapping) else str(source)


def _attempts(entries: list[Entry], first: int) -> Iterator[Attempt]:
    attempt, running = Attempt(), None
    for position, entry in enumerate(entries[first:], first):
        if isinstance(entry, Failed):
            attempt.failure, attempt.failure_at = entry, position
            yield attempt
            attempt, running = Attempt(), None
        elif isinstance(entry, Replied):
            attempt.replies[entry.role].append((position, entry))
        elif isinstance(entry, Noted) and entry.name == OVERFLOW:
            attempt.replies[entry.value].append((position, None))
        elif isinstance(entry, Noted) and (entry.name.startswith("message:") or entry.name == UNREAD):
            attempt.messages[position] = entry
        elif isinstance(entry, Noted):
            attempt.notes[entry.name].append(entry.value)
            if running:
                attempt.calls[running].append(entry)
        elif isinstance(entry, Called | Returned | Decided):
            attempt.calls[entry.call].append(entry)
            running = entry.call if isinstance(entry, Called) else None if entry.call == running else running
    yield attempt


def _write(store: Store, goal_id: str, keys: document.Keys) -> None:
    with store.redis.pipeline(transaction=False) as pipeline:
        for command in document.commands(goal_id, keys):
            pipeline.execute_command(*command)
        pipeline.execute()


def _read(path: Path) -> Any:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InvalidInput(f"{path} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB.")
        raw = path.read_bytes()
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from None
    try:
        try:
            return json.loads(raw)
        except UnicodeError:
            return json.loads(decode(raw, str(path)))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InvalidInput(
            f"{path} is not a goal's export, or is cut short: it is not JSON ({error})."
        ) from None
