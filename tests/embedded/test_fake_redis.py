import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
import redis

from goalq.connection import connect, durability_warnings
from goalq.embedded.memory_redis.server import memory_redis
from tests.connection.celery_probe import run_canvas, running_app
from tests.support.waiting import until


@pytest.fixture
def url():
    with memory_redis() as url:
        yield url


@pytest.fixture
def client(url):
    with connect(url) as client:
        yield client


def test_scripts_load_on_demand_and_have_cjson(client):
    script = client.register_script("return cjson.encode({sum = cjson.decode(ARGV[1]).n + 1})")
    assert script(args=['{"n": 41}']) == b'{"sum":42}'


def test_scripts_write_json_as_a_real_server_does(client, redis_url):
    values = "{}, {a = {}}, {1, 0.1 + 0.2, 1798200000123, 2^53}, '茶\\n', true, cjson.null"
    script = f"return cjson.encode({{{values}}})"
    assert client.eval(script, 0) == connect(redis_url).eval(script, 0)


def test_a_failing_script_leaves_the_connection_in_step(client):
    with pytest.raises(redis.ResponseError, match="boom"):
        client.eval("error('boom\\r\\nbang')", 0)
    with pytest.raises(redis.ResponseError, match=r"^STALE lease$"):
        client.eval("return redis.error_reply('STALE lease')", 0)
    assert client.echo("next") == b"next"


def test_a_celery_worker_runs_chains_and_chords(url):
    with running_app(url) as app:
        assert run_canvas(app) == 116


def test_a_large_value_passes_whole(client):
    value = "茶\r\n".encode() * 2_000_000
    client.set("big", value)
    assert client.get("big") == value


def test_a_script_wakes_a_blocked_reader(client):
    with ThreadPoolExecutor() as pool:
        read = pool.submit(client.xread, {"events": "0"}, block=5000)
        client.eval("redis.call('XADD', KEYS[1], '1-1', 'type', 'done')", 1, "events")
        assert read.result() == [[b"events", [(b"1-1", {b"type": b"done"})]]]


def test_a_client_that_has_gone_pops_nothing(client):
    gone = client.connection_pool.make_connection()
    gone.send_packed_command(gone.pack_commands([("SET", "waiting", 1), ("BRPOP", "queue", 0)]))
    gone.read_response()
    gone.disconnect()
    client.lpush("queue", "message")
    until(lambda: len(client.client_list()) == 1)
    assert client.lrange("queue", 0, -1) == [b"message"]


@pytest.mark.parametrize("protocol", [2, 3])
@pytest.mark.parametrize("password", [None, "guess"])
def test_the_password_is_required(url, password, protocol):
    stranger = redis.Redis("127.0.0.1", urlsplit(url).port, password=password, protocol=protocol, retry=None)
    with stranger, pytest.raises(redis.AuthenticationError):
        stranger.get("key")


def test_it_stops_with_a_client_blocked_for_ever():
    before = set(threading.enumerate())
    with memory_redis() as url:
        waiting = connect(url).connection_pool.make_connection()
        waiting.send_packed_command(waiting.pack_commands([("PING",), ("BRPOP", "queue", 0)]))
        waiting.read_response()
    assert not [t.name for t in set(threading.enumerate()) - before if t.name.startswith("goalq-memory")]
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", urlsplit(url).port))


def test_it_draws_no_advice_meant_for_a_real_server(client):
    assert durability_warnings(client) == []
