"""A migration runs once for a store, whichever process opens it first."""

from pathlib import Path

import goalq
from goalq import redis_keys
from goalq.settings import Settings
from tests.formats import dump


def scans(redis):
    return redis.info("commandstats").get("cmdstat_scan", {}).get("calls", 0)


def test_the_first_client_indexes_the_goals_of_format_1_and_no_later_one_looks_again(redis_server):
    dump.load(redis_server.client, Path(__file__).with_name("format-1.json"))
    counts = []
    for _ in range(2):
        with goalq.Client(redis_server.url, settings=Settings()) as client:
            assert [goal.id for goal in client.list(metadata={"order": 17}).goals] == ["finished"]
        counts.append(scans(redis_server.client))
    assert redis_server.client.zscore(redis_keys.key("ended"), "finished")
    assert 0 < counts[0] == counts[1]


def test_a_new_store_needs_no_migration(redis_server):
    for _ in range(2):
        with goalq.Client(redis_server.url, settings=Settings()) as client:
            client.submit("A goal")
    assert scans(redis_server.client) == 0
