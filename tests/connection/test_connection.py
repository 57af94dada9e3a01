import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
from celery import Celery

from goalq.connection import celery_config, connect, connect_async, durability_warnings
from tests.connection import secured
from tests.support.waiting import until


async def read_async(url, stream):
    async with connect_async(url) as client:
        return await client.xread({stream: "0"})


@pytest.mark.parametrize("form", secured.FORMS)
def test_both_clients_and_celery_meet_in_one_database(form, tmp_path, monkeypatch):
    monkeypatch.setenv("CELERY_BROKER_URL", "memory://")
    with secured.FORMS[form](tmp_path) as url, connect(url) as client:
        client.xadd("events", {"type": "done"}, id="1-1")
        assert asyncio.run(read_async(url, "events")) == [[b"events", [(b"1-1", {b"type": b"done"})]]]
        with Celery(set_as_current=False, changes=celery_config(url)) as app:
            assert app.backend.client.exists("events")
            with app.connection_for_write() as broker:
                assert broker.default_channel.client.exists("events")


def test_a_certificate_is_verified_unless_the_url_says_otherwise(tmp_path):
    with secured.with_tls(tmp_path) as url:
        untrusted = url.replace("ssl_ca_certs=", "ssl_certfile=")
        misnamed = url.replace("@127.0.0.1", "@localhost")
        for refused in (untrusted, misnamed):
            with pytest.raises(redis.ConnectionError, match="CERTIFICATE_VERIFY_FAILED"):
                connect(refused).ping()
            app = Celery(set_as_current=False, changes=celery_config(refused))
            with pytest.raises(redis.ConnectionError, match="CERTIFICATE_VERIFY_FAILED"):
                app.backend.client.ping()
            with app.connection_for_write() as broker, pytest.raises(Exception, match="VERIFY_FAILED"):
                broker.ensure_connection(max_retries=0)
        assert connect(f"{untrusted}&ssl_cert_reqs=none").ping()
        assert connect(f"{misnamed}&ssl_check_hostname=false").ping()


def test_a_sentinel_that_refuses_is_named_in_brief(tmp_path, redis_server):
    with secured.sentinel(tmp_path / "sentinel", redis_server.port) as sentinel:
        client = connect(f"sentinel://127.0.0.1:{sentinel.port}/main/0?sentinel_password=wrong")
        with pytest.raises(redis.ConnectionError, match=rf"'main' : 127.0.0.1:{sentinel.port} - .*password"):
            client.ping()


def test_more_threads_than_redis_pys_default_pool_may_block_at_once(redis_server):
    with connect(redis_server.url) as client, ThreadPoolExecutor(150) as pool:
        pops = [pool.submit(client.blpop, "queue", 14) for _ in range(150)]
        until(lambda: client.info("clients")["blocked_clients"] == 150)
        client.rpush("queue", *range(150))
        assert {int(pop.result()[1]) for pop in pops} == set(range(150))


def test_a_command_that_was_cut_off_is_not_sent_again(redis_server):
    with connect(redis_server.url) as client, ThreadPoolExecutor() as pool:
        pop = pool.submit(client.blpop, "queue", 5)
        until(lambda: redis_server.client.info("clients")["blocked_clients"])
        redis_server.client.client_kill_filter(_type="normal", skipme=True)
        with pytest.raises(redis.ConnectionError):
            pop.result()


@pytest.mark.parametrize(
    ("config", "warning"),
    [
        ({}, None),
        ({"maxmemory-policy": "allkeys-lru"}, None),
        ({"maxmemory-policy": "volatile-lru", "maxmemory": "1gb"}, "volatile-lru"),
        ({"appendonly": "no"}, "saves nothing"),
        ({"appendonly": "no", "save": "60 1"}, "snapshots only"),
    ],
)
def test_a_server_that_can_lose_goals_draws_a_warning(redis_server, config, warning):
    for name, value in config.items():
        redis_server.client.config_set(name, value)
    warnings = durability_warnings(connect(redis_server.url))
    assert [warning in sentence for sentence in warnings] == ([True] if warning else [])


def test_only_what_the_server_tells_is_warned_of(redis_server):
    client = connect(redis_server.url)
    client.config_set("appendonly", "no")
    client.execute_command("ACL", "SETUSER", "default", "-config")
    assert ["no append-only file" in sentence for sentence in durability_warnings(client)] == [True]
    client.execute_command("ACL", "SETUSER", "default", "-info")
    assert durability_warnings(client) == []
