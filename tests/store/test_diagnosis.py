"""When no goal can run on a Redis, `doctor`, `/healthz` and a waiting client name the cause."""

import asyncio

import pytest

import goalq
from goalq.connection.diagnosis import NEEDED_ACL
from goalq.settings import Settings
from goalq.store.monitoring import health
from goalq_workers.testing import local_goalq
from tests.cli.conftest import goalq as command
from tests.http.harness import problem, serving
from tests.support.redis_server import RedisServer
from tests.support.waiting import free_port, until
from tests.workers.harness import TOOLS, done, held, note, release, step, until_held

__all__ = ["command"]

MB = 2**20


@goalq.tool
def export(size: int):
    """Write a report, and return it."""
    note("export")
    return "x" * size


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The API and its Redis, on which goalq's user has the ACL that the error messages recommend."""
    user = ["--user", "app", "on", ">secret", *NEEDED_ACL.split()]
    with RedisServer(tmp_path_factory.mktemp("redis"), *user) as server:
        url = f"redis://app:secret@127.0.0.1:{server.port}/0"
        with serving(url) as site:
            site.redis, site.redis_url = server.client, url
            yield site


FAULTS = {
    "full": ("CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0", "maxmemory"),
    "no scripting": ("ACL SETUSER app -@scripting", "ACL SETUSER app +@scripting", "Lua scripts"),
    "no channels": ("ACL SETUSER app resetchannels", "ACL SETUSER app &*", "PUBLISH goalq:v1:changes"),
    "no lists": ("ACL SETUSER app -brpop", "ACL SETUSER app +brpop", "BRPOP"),
    "replica": ("REPLICAOF 127.0.0.1 {port}", "REPLICAOF NO ONE", "read-only replica"),
    "no replicas": (
        "CONFIG SET min-replicas-to-write 1",
        "CONFIG SET min-replicas-to-write 0",
        "fewer replicas",
    ),
}


@pytest.mark.parametrize(("fault", "repair", "cause"), FAULTS.values(), ids=FAULTS)
def test_all_three_name_the_cause(site, command, fault, repair, cause):
    with goalq.Client(site.redis_url, settings=Settings()) as client:
        handle = client.submit("Go", plan=[step("a")], queue="idle")
        site.redis.execute_command(*fault.format(port=free_port()).split())
        try:
            detail = problem(site.get("/healthz"), 503)
            doctor = command("doctor", "--redis-url", site.redis_url, "--json")
            waited = command("wait", handle.id, "--redis-url", site.redis_url, "--timeout", 0)
            polled = site.get(f"/v1/goals/{handle.id}", params={"wait": 0.01}).json()
            with pytest.raises(TimeoutError, match=cause):
                handle.wait(0.01)
            with pytest.raises(TimeoutError, match=cause):
                asyncio.run(goalq.AsyncClient(site.redis_url).handle(handle.id).wait(0.01))
        finally:
            site.redis.execute_command(*repair.split())
        assert cause in detail and "127.0.0.1" not in detail
        finding = doctor.json["findings"][0]
        assert (doctor.status, finding["ok"], cause in finding["advice"]) == (2, False, True)
        assert cause in waited.err and "worker" not in waited.err.replace("/worker.online", "")
        assert cause in polled["stalled_by"]
        assert (site.get("/healthz").status_code, handle.get().stalled_by) == (200, None)


def test_a_forbidden_channel_refuses_a_goal_before_anything_is_written(site):
    site.redis.execute_command("ACL SETUSER", "app", "resetchannels")
    try:
        with goalq.Client(site.redis_url, tenant="refused") as client:
            with pytest.raises(goalq.SetupError, match="ACL SETUSER"):
                client.submit("Go")
            assert client.list().goals == []
    finally:
        site.redis.execute_command("ACL SETUSER", "app", "&*")


def test_a_redis_that_takes_no_more_clients_is_named(redis_server):
    redis_server.client.config_set("maxclients", 1)
    with goalq.Client(redis_server.url) as client:
        store = client.store.with_retry_timeout(0)
        assert "maxclients" in health.without_address(store, health.problem(store))


def test_the_recommended_acl_runs_goals(site):
    plan = [step("a"), step("b"), step("c", after="ab")]
    with local_goalq(*TOOLS, redis_url=site.redis_url) as client:
        site.redis.acl_log_reset()
        assert client.submit("Go", plan=plan).wait(60).status == "completed"
    assert site.redis.acl_log() == []


@pytest.mark.parametrize("slots", [False, True], ids=["with no slots", "with every slot"])
def test_cluster_mode_is_refused_by_name(tmp_path, command, slots):
    with RedisServer(tmp_path, "--cluster-enabled", "yes", "--cluster-port", str(free_port())) as server:
        if slots:
            server.client.execute_command("CLUSTER ADDSLOTSRANGE 0 16383")
            until(lambda: server.client.cluster("info")["cluster_state"] == "ok")
        (tmp_path / "plan.json").write_text('[{"id": "a", "tool": "clock"}]')
        for words in (["doctor"], ["worker"], ["submit", "Go"], ["run", "Go", "--plan", "plan.json"]):
            ran = command(*words, "--redis-url", server.url)
            assert (ran.status, "cluster mode" in ran.out + ran.err) == (2, True), words


@pytest.mark.filterwarnings("ignore:Exception raised outside body")
def test_large_results(redis_server):
    redis = redis_server.client
    redis.config_set("proto-max-bulk-len", MB)
    with local_goalq(export, *TOOLS, redis_url=redis_server.url) as client:
        handle = client.submit(
            "Go", plan=[step("a", "export", args={"size": 2 * MB}, retries=2)], max_replans=0
        )
        failed = handle.wait(60).step("a")
        assert (failed.error_code, "proto-max-bulk-len of 1,048,576" in failed.error) == (
            "result_too_large",
            True,
        )
        assert (done(handle), [effect.outcome for effect in handle.effects()]) == (["export"], ["returned"])
        with pytest.raises(goalq.LimitExceeded, match="proto-max-bulk-len"):
            client.submit("Go", context="x" * 2 * MB)

        redis.config_set("proto-max-bulk-len", 512 * MB)
        other = client.submit("Go", plan=[held("a"), step("b", after="a")])
        until_held(other, "a")
        redis.config_set("maxmemory", redis.info("memory")["used_memory"] + 4 * MB)
        client.submit("Go", plan=[step("a", "export", args={"size": 8 * MB})])
        assert "maxmemory" in until(lambda: other.get().stalled_by)
        release(other, "a")
        redis.config_set("maxmemory", 0)
        assert other.wait(60).status == "completed"


def test_with_no_worker_healthz_is_ok_and_doctor_says_that_none_answers(site, command):
    assert site.get("/healthz").status_code == 200
    assert "None answers" in command("doctor", "--redis-url", site.redis_url, "--json").out
