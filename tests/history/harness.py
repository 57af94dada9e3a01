"""A stage with an archive, and a search of everything that Redis and the archive hold."""

import base64
import gzip
import json
from contextlib import contextmanager, suppress

import redis

import goalq
from goalq.store import archiving
from goalq.store.archive import location, values
from goalq.store.goals import queries
from tests.formats import dump
from tests.support.waiting import until
from tests.workers import harness


@goalq.tool(effect="read")
def large(text: str = "茶", size: int = 100_000):
    """Give a long text."""
    return {"text": text * (size // len(text))}


@goalq.tool(effect="read")
def attach(name: str, text: str, times: int = 1):
    """Save a file that is not UTF-8."""
    goalq.save_artifact(name, b"\xff" + text.encode() * times)
    return name


@goalq.tool(effect="read")
def size_of(name: str):
    """Count a file's bytes."""
    return len(goalq.load_artifact(name))


@goalq.tool
def export():
    """Start an export, whose callback sends a signal."""
    return goalq.wait_for(f"export:{goalq.current_call().idempotency_key}")


TOOLS = (*harness.TOOLS, large, attach, size_of, export)


class ArchivingStage(harness.Stage):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def archive(self, *goals):
        archive_all(self.client.store, *(goal.id for goal in goals))

    def keys_of(self, goal):
        return self.redis.client.keys(f"goalq:*:{goal.id}")

    def objects_of(self, goal):
        return sorted((self.folder / location.folder_of(self.rank_of(goal))).glob("*"))

    def rank_of(self, goal):
        return queries.record(self.client.store, goal.id).rank

    @contextmanager
    def archive_down(self):
        """As if its volume were not mounted."""
        away = self.folder.rename(self.folder.with_suffix(".away"))
        try:
            yield
        finally:
            away.rename(self.folder)
            values._failed_at.clear()


def archive_all(store, *goal_ids):
    """Do what a worker's archiver does, until these goals are archived."""

    def archived():
        for goal in archiving.claim(store, 0, 0.05, 0, 1000).goals:
            archiving.archive(store, location.verified(store), goal)
        return all(archiving.stub_of(store, goal_id) for goal_id in goal_ids)

    until(archived, "the goals to be archived")


def places_of(marker, redis_url, folder=None):
    """The names of all keys and files that hold the marker, or any in a list, in their names or contents."""
    found, markers = [], [each.encode() for each in ([marker] if isinstance(marker, str) else marker)]
    with redis.Redis.from_url(redis_url) as client:
        for name in client.scan_iter(count=1000):
            kind = client.type(name).decode()
            value = dump.READ[kind](client, name) if kind != "none" else None
            text = repr((name, value, _bodies(value) if kind == "list" else None))
            if any(repr(each)[2:-1] in text for each in markers):
                found.append(name.decode())
    for path in folder.rglob("*") if folder else ():
        data = path.read_bytes() if path.is_file() else b""
        data = (gzip.decompress(data) if path.suffix == ".gz" else data) + bytes(path)
        if any(each in data for each in markers):
            found.append(str(path))
    return found


def _bodies(messages):
    """Celery encodes the body of a message."""
    bodies = []
    for message in messages:
        with suppress(ValueError, KeyError):
            bodies.append(base64.b64decode(json.loads(message)["body"]))
    return bodies
