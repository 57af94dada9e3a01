import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from bench.event_streams import follow_all
from goalq.store.goals import events
from tests.http.harness import frames, ok, problem, serving
from tests.support.waiting import until
from tests.workers.harness import held, release, step

# With no keepalive to prompt a second look, only the subscription can wake a follower.
NO_KEEPALIVE = {"keepalive_seconds": 3600}


@pytest.fixture
def site(stage):
    with serving(stage.redis.url, http=NO_KEEPALIVE) as site:
        yield site


def stored(stage, goal):
    return [event.model_dump(mode="json") for event in stage.client.handle(goal["id"]).events()]


def test_a_reconnection_after_every_event_loses_and_repeats_nothing(site, stage):
    goal = site.submit(*(step(f"步\u2028{n}", after=[f"步\u2028{n - 1}"] if n else []) for n in range(4)))
    seen, headers = [], {}
    while True:
        with site.events(goal, headers=headers) as response:
            if response.status_code == 204:
                break
            assert response.headers["content-type"].startswith("text/event-stream")
            seen.append(next(frames(response.iter_lines())))
        headers = {"Last-Event-ID": seen[-1]["id"]}
    assert seen == stored(stage, goal)
    until(lambda: len(site.service.streams) == 0, "the dropped streams to be given back")


def test_a_history_longer_than_a_batch_is_sent_whole(site, stage, monkeypatch):
    monkeypatch.setattr(events, "BATCH", 3)
    goal = site.run(step("a"), step("b"))
    every = stored(stage, goal)
    for start in range(3):
        with site.events(goal, params={"after": every[start]["id"]}) as response:
            assert list(frames(response.iter_lines())) == every[start + 1 :]


def test_a_bad_event_id_is_refused(site):
    url = f"/v1/goals/{site.submit(queue='idle')['id']}/events"
    assert "Last-Event-ID" in problem(site.get(url, headers={"Last-Event-ID": "$"}), 422)


def test_a_long_poll_gives_the_goal_as_it_is_when_its_time_is_up(site):
    url = f"/v1/goals/{site.submit(queue='idle')['id']}"
    assert ok(site.get(url, params={"wait": 0.05}))["status"] == "queued"
    problem(site.get(url, params={"wait": "nan"}), 422)


def test_a_quiet_stream_is_kept_alive(stage):
    with (
        serving(stage.redis.url, http={"keepalive_seconds": 0.05}) as site,
        site.events(site.submit(queue="idle")) as response,
    ):
        assert any(line.startswith(":") for line in response.iter_lines())


def test_a_thousand_streams_and_some_long_polls_share_a_few_connections(site, stage):
    goals = [site.submit(held("a")) for _ in range(10)]

    def let_go():
        until(lambda: len(site.service.streams) == 1050, "every follower to be in")
        assert stage.redis.client.info("clients")["connected_clients"] < 100
        for goal in goals:
            release(stage.client.handle(goal["id"]), "a")

    with ThreadPoolExecutor(50) as pool:
        polls = [pool.submit(site.settled, goal) for goal in goals * 5]
        streams = asyncio.run(follow_all(site.port, [goal["id"] for goal in goals] * 100, let_go))
    assert {poll.result()["status"] for poll in polls} == {"completed"}
    expected = [[event["id"] for event in stored(stage, goal)] for goal in goals]
    assert [stream.event_ids for stream in streams] == expected * 100


def test_followers_outlast_a_restart_of_redis(redis_server):
    with serving(redis_server.url, http=NO_KEEPALIVE) as site:
        goal = site.submit(queue="idle")
        with site.events(goal) as response:
            stream = frames(response.iter_lines())
            assert next(stream)["type"] == "goal.queued"
            until(lambda: redis_server.client.pubsub_channels(), "the API to subscribe")
            redis_server.kill()
            problem(site.get("/healthz"), 503, "store_unavailable")
            redis_server.start()
            ok(site.act(goal, "cancel"))
            assert [event["type"] for event in stream] == ["goal.cancelled"]
        assert ok(site.get("/healthz")) == {"status": "ok"}
