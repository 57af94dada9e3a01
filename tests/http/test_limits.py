import socket
import urllib.error
import urllib.request

import pytest

from goalq.errors import SetupError
from goalq.settings import Settings
from goalq_api.http import create_app, dependencies, quotas
from goalq_api.http.problems import HttpProblem
from goalq_api.http.server import listen
from tests.http.harness import KEYS, OTHER, ok, problem, serving
from tests.support.redis_server import RedisServer
from tests.support.waiting import free_port, until
from tests.workers.harness import step

JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as redis, serving(redis.url) as site:
        yield site


def test_a_large_body_is_refused_before_it_is_sent(site):
    with socket.create_connection(("127.0.0.1", site.port), timeout=30) as link:
        link.sendall(b"POST /v1/goals HTTP/1.1\r\nHost: localhost\r\nContent-Length: 5000001\r\n\r\n")
        assert link.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize(("path", "status"), [("/v1/goals", 413), ("/v1/absent", 404)])
def test_a_client_that_sends_all_before_it_reads_gets_the_refusal(site, path, status):
    request = urllib.request.Request(f"http://127.0.0.1:{site.port}{path}", b" " * 20_000_000, JSON)
    with pytest.raises(urllib.error.HTTPError) as refused:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30)
    assert refused.value.status == status


def test_a_large_body_of_undeclared_length_is_refused(site):
    chunks = (b" " * 100_000 for _ in range(60))
    assert "5 MB" in problem(site.post("/v1/goals", content=chunks, headers=JSON), 413, "limit_exceeded")


@pytest.mark.parametrize(
    ("fields", "limit"),
    [({"goal": "茶" * 33_334}, "100 kB"), ({"plan": [step(str(n)) for n in range(5001)]}, "5,000 steps")],
)
def test_a_limit_is_named(site, fields, limit):
    assert limit in problem(site.post("/v1/goals", json=fields), 422, "limit_exceeded")


@pytest.mark.parametrize("depth", [64, 200_000])
def test_deep_nesting_is_refused(site, depth):
    body = '{"goal": "a", "context": ' + "[" * depth + "]" * depth + "}"
    assert "64" in problem(site.post("/v1/goals", content=body, headers=JSON), 422, "limit_exceeded")


def test_what_is_just_within_the_limits_is_accepted(site):
    nested = []
    for _ in range(61):
        nested = [nested]
    goal = site.submit(goal="x" * 100_000, metadata={"deep": nested}, context="茶" * 1_600_000)
    assert goal["metadata"] == {"deep": nested}


def test_a_plan_with_thousands_of_faults_gets_a_short_reply(site):
    body = ok(site.post("/v1/goals", json={"plan": [{"id": n} for n in range(3000)]}), 422)
    assert len(body["faults"]) == 100 and "2,900 more" in body["detail"]


def test_each_tenant_has_its_own_rate(redis_url):
    with serving(redis_url, api_keys=KEYS, http={"requests_per_minute": 2}) as site:
        *allowed, refused = (site.get("/v1/goals") for _ in range(3))
        assert [response.status_code for response in allowed] == [200, 200]
        assert "2 requests a minute" in problem(refused, 429, "rate_limited")
        assert 0 < int(refused.headers["retry-after"]) <= 30
        ok(site.get("/v1/goals", headers=OTHER))
        ok(site.get("/healthz"))


def test_a_caller_that_waits_as_told_is_let_in(monkeypatch):
    now, rate = [0], quotas.RequestRate(1)
    monkeypatch.setattr(quotas, "monotonic", lambda: now[0])
    rate.take("a")
    now[0] = 15
    with pytest.raises(HttpProblem) as refused:
        rate.take("a")
    assert refused.value.retry_after == 45
    now[0] += 45
    rate.take("a")


def test_each_tenant_has_its_own_number_of_open_goals_and_streams(redis_url):
    with serving(redis_url, api_keys=KEYS, http={"max_open_goals": 1, "max_streams": 1}) as site:
        goal = site.submit(headers={"Idempotency-Key": "k"})
        refused = site.post("/v1/goals", json={"goal": "One more"})
        assert problem(refused, 429, "queue_full") and refused.headers["retry-after"]
        assert site.submit(headers={"Idempotency-Key": "k"})["id"] == goal["id"]
        others = site.submit(headers=OTHER)
        with site.events(goal), site.events(others, headers=OTHER) as unaffected:
            assert unaffected.status_code == 200
            problem(site.get(f"/v1/goals/{goal['id']}/events"), 429, "too_many_streams")
            problem(site.get(f"/v1/goals/{goal['id']}?wait=1"), 429, "too_many_streams")
            ok(site.get(f"/v1/goals/{goal['id']}"))
        until(lambda: len(site.service.streams) == 0, "the streams to be given back")
        ok(site.act(goal, "cancel"))
        site.submit()


def test_an_abandoned_long_poll_gives_its_place_back(site):
    with socket.create_connection(("127.0.0.1", site.port)) as link:
        link.sendall(
            f"GET /v1/goals/{site.submit()['id']}?wait=600 HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
        )
        until(lambda: len(site.service.streams) == 1, "the poll to begin")
    until(lambda: len(site.service.streams) == 0, "the poll to end")


def test_the_operator_can_list_queues_and_callbacks(redis_url):
    with serving(redis_url, http={"queues": ["goalq"], "notify_tasks": ["shop.done"]}) as site:
        site.submit(notify={"task": "shop.done"})
        assert "goalq" in problem(site.post("/v1/goals", json={"goal": "x", "queue": "admin"}), 422)
        other_task = {"goal": "x", "notify": {"task": "shop.delete_customer"}}
        assert "notify_tasks" in problem(site.post("/v1/goals", json=other_task), 422)


def test_an_absent_redis_is_a_503_that_shows_no_password(monkeypatch):
    monkeypatch.setattr(dependencies, "RETRY_TIMEOUT_SECONDS", 0.05)
    with serving(f"redis://:hunter2hunter2@127.0.0.1:{free_port()}/0") as site:
        for response in (site.post("/v1/goals", json={"goal": "x"}), site.get("/metrics")):
            assert "hunter2" not in problem(response, 503, "store_unavailable")
            assert response.headers["retry-after"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"api_keys": "hunter2"}, "Entry 1"),
        ({"api_keys": "a:hunter2,b:"}, "Entry 2"),
        ({"api_keys": ":hunter2"}, "Entry 1"),
        ({"api_keys": ","}, "Entry 1"),
        ({"api_keys": "a:hunter2,b:hunter2"}, "same secret"),
        ({"webhook_hosts": "https://example.com/hunter2"}, "GOALQ_WEBHOOK_HOSTS"),
        ({"tables": {"http": {"max_stream": 1}}}, "http.max_stream"),
    ],
)
def test_a_bad_setting_stops_the_start(settings, cause):
    with pytest.raises(SetupError, match=cause) as raised:
        create_app(Settings(**settings))
    assert "hunter2" not in str(raised.value)


def test_a_port_in_use_is_named(site):
    with pytest.raises(SetupError, match=f"Cannot listen on 127.0.0.1:{site.port}: Address already in use"):
        listen("127.0.0.1", site.port)
