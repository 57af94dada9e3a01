"""How long ended goals are kept, and the index by metadata."""

import pytest

from goalq import Client, StoreFull
from goalq.settings import Settings
from goalq.store import metadata_index
from goalq.store.goals import listing
from goalq.store.jobs import maintenance
from goalq.store.store import Store
from goalq_workers.periodic.archiver import Archiver
from tests.support.waiting import until


@pytest.fixture
def client(redis_url):
    with Client(redis_url, settings=Settings(keep_seconds=30 * 24 * 3600)) as client:
        client.publisher.publish = lambda windows: None
        yield client


def ended(client, **fields):
    handle = client.submit("A goal", **fields)
    handle.cancel()
    return handle.id


def listed(client, **filters):
    return [goal.id for goal in client.list(**filters).goals]


def test_a_lower_setting_applies_to_ended_goals_but_not_to_those_with_their_own(client):
    own = [ended(client, keep_seconds=3600) for _ in range(70)]
    usual, running = [ended(client), ended(client)], client.submit("A goal").id

    def left_by(archiver):
        archiver.tick()
        maintenance.sweep(client.store, 60)
        return set(listed(client, limit=100))

    assert left_by(Archiver(client.store, Settings())) == {*own, *usual, running}
    archiver = Archiver(client.store, Settings(keep_seconds=0.001))
    until(lambda: left_by(archiver) == {*own, running}, "two goals to be deleted")


def test_archiving_frees_a_full_redis(client, redis_server, tmp_path):
    goals = [ended(client, context="x" * 1_000_000) for _ in range(3)]
    redis_server.client.config_set("maxmemory", redis_server.client.info("memory")["used_memory"] - 1_000_000)
    with pytest.raises(StoreFull):
        client.submit("One more")
    settings = Settings(archive_url=str(tmp_path / "archive"), archive_after_seconds=0)
    Archiver(Store(redis_server.url, archive_url=settings.archive_url), settings).tick()
    until(lambda: not redis_server.client.info("memory")["lazyfree_pending_objects"])
    assert listed(client) == goals[::-1]
    assert client.submit("One more").get().status == "queued"


def test_a_filter_reads_only_its_matches(client, redis_server):
    wanted = client.submit("Old", metadata={"order": 17, "shop": "北"}).id
    for number in range(300):
        client.submit("New", metadata={"order": 100 + number, "shop": "北"})
    redis_server.client.config_resetstat()
    assert listed(client, metadata={"shop": "北", "order": "17"}, status="queued") == [wanted]
    assert redis_server.client.info("stats")["total_commands_processed"] < 40
    assert listed(client, metadata={"order": 17}, status="failed") == []
    assert listed(client.for_tenant("other"), metadata={"order": 17}) == []


@pytest.mark.parametrize("oldest_first", [False, True])
def test_pages_of_several_filters_miss_nothing(client, monkeypatch, oldest_first):
    monkeypatch.setattr(listing, "_SCAN_SLICE", 2)
    monkeypatch.setattr(listing, "SCAN_LIMIT", 4)
    wide = {f"k{n}": n for n in range(metadata_index.MOST_KEYS)}
    ids = [
        client.submit("A goal", metadata={"a": n % 2, "b": n % 3, **(wide if n % 4 else {})}).id
        for n in range(25)
    ]
    pages = [client.list(metadata={"a": 0, "b": 0}, limit=1, oldest_first=oldest_first)]
    while after := pages[-1].next:
        pages.append(client.list(metadata={"a": 0, "b": 0}, limit=1, after=after, oldest_first=oldest_first))
    assert [goal.id for page in pages for goal in page.goals] == ids[::6][:: 1 if oldest_first else -1]
