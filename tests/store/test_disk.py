"""A write's record is on disk before the write starts."""

import os
import threading
from contextlib import closing
from pathlib import Path

import pytest

import goalq
from goalq.embedded.redis_server import shared_server
from goalq.store.disk import find_disk
from goalq.store.jobs.fencing import LeaseLost
from goalq.store.jobs.lease import Clearance, Intent, Lease, Offer
from goalq.store.store import Store
from goalq.transcript import Called
from goalq_workers.testing import local_goalq
from tests.support.redis_server import RedisServer
from tests.support.waiting import until
from tests.workers.harness import echo, step


@pytest.fixture
def embedded(tmp_path):
    with shared_server(tmp_path / "home") as url, closing(Store(url)) as store:
        yield store


@pytest.fixture
def synced(monkeypatch):
    """What the files held when each was synced."""
    contents, fsync = [], os.fsync

    def noted(descriptor):
        contents.append(Path(f"/dev/fd/{descriptor}").read_bytes())
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", noted)
    return contents


def test_on_the_embedded_redis_each_write_and_no_read_waits_for_its_record_even_after_a_rewrite(
    embedded, synced
):
    @goalq.tool(effect="idempotent")
    def save(name: str):
        """Say whether this call's record was synced."""
        return f'"tool":"save","args":{{"name":"{name}"}},"effect"'.encode() in b"".join(synced)

    with local_goalq(save, echo, redis_url=embedded.url) as client:
        assert client.submit(plan=[step("a")]).wait(60).status == "completed" and synced == []
        assert client.submit(plan=[step("a", "save", args={"name": "first"})]).wait(60).answer is True
        embedded.redis.bgrewriteaof()
        assert client.submit(plan=[step("a", "save", args={"name": "second"})]).wait(60).answer is True


def test_writes_that_start_during_a_sync_share_the_next_one(embedded, monkeypatch):
    sync, syncs, go_on = find_disk(embedded).sync, [], threading.Event()
    monkeypatch.setattr(os, "fsync", lambda descriptor: syncs.append(descriptor) or go_on.wait(60))
    threads = [threading.Thread(target=sync) for _ in range(20)]
    threads[0].start()
    until(lambda: syncs, "the first sync to begin")
    for thread in threads[1:]:
        thread.start()
    go_on.set()
    for thread in threads:
        thread.join()
    assert 2 <= len(syncs) <= 3


def test_a_write_does_not_start_if_redis_lost_its_record_before_the_sync(redis_server):
    with goalq.Client(redis_server.url) as client:
        goal_id = client.submit("A goal").id
        jobs = goalq.redis_keys.key("jobs", goal_id)
        lease = Lease(client.store, Offer(goal_id, "plan"))
        lease.claim(60, "the test")
        before = client.store.redis.hgetall(jobs)
        client.store.sync = lambda: client.store.redis.hset(jobs, mapping=before)
        intent = Intent("key", "pay", {}, "signature", "unsafe")
        with pytest.raises(LeaseLost):
            lease.called(Called(call="call", tool="pay", args={}, effect="unsafe"), intent, Clearance())


@pytest.mark.parametrize(
    ("config", "cost"),
    [
        ({"appendfsync": "always"}, "loses nothing"),
        ({"appendfsync": "no"}, "lose the last 30 s"),
        ({"appendonly": "no"}, "lose all that is unsaved"),
        (
            {"appendfsync": "everysec"},
            "lose the last second or two, and writes made in that time may run again",
        ),
    ],
)
def test_what_a_power_cut_could_cost_is_told(redis_server, config, cost):
    redis_server.client.config_set(*config.popitem())
    with closing(Store(redis_server.url)) as store:
        disk = find_disk(store, sync_writes=False)
    assert cost in disk.description and disk.sync is None and bool(disk.advice) == (cost != "loses nothing")


def test_another_redis_is_asked_to_wait_where_it_can(tmp_path):
    with RedisServer(tmp_path, "--appendfsync", "everysec") as server, closing(Store(server.url)) as store:
        disk = find_disk(store)
        if "waitaof" not in server.client.command():
            assert disk.sync is None and "may run again" in disk.description
            return
        with server.client.pipeline(transaction=False) as pipeline:
            assert pipeline.set("a", 1).execute_command("WAITAOF", 1, 0, 0).set("a", 2).execute()[1] == [1, 0]
        assert server.client.execute_command("WAITAOF", 0, 0, 0) == [0, 0]
        server.client.config_set("maxmemory", 1)
        disk.sync()
        assert server.client.execute_command("WAITAOF", 0, 0, 0) == [1, 0]
