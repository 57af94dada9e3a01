import time

from prometheus_client.parser import text_string_to_metric_families

from goalq.store.jobs import maintenance
from goalq.store.jobs.lease import Lease, Offer
from goalq.store.monitoring import queue_depths
from tests.http.harness import KEYS, OTHER, OWN, ok, problem, serving
from tests.support.waiting import until
from tests.workers.harness import step, task

SETTINGS = {
    "tables": {"models": {"scripted": {"prices": {"input": 1000, "output": 2000, "currency": "CNY"}}}}
}


def scrape(site):
    response = site.get("/metrics")
    assert response.status_code == 200 and response.headers["content-type"].startswith("text/plain")
    samples = (
        sample for family in text_string_to_metric_families(response.text) for sample in family.samples
    )
    return {" ".join([s.name.removeprefix("goalq_"), *s.labels.values()]): s.value for s in samples}


def test_the_counters_match_what_the_goals_report(site, stage):
    stage.script(step="ok", replanner={"steps": [task("a")]})
    usage = site.run(step("a", "fail"))["usage"]
    site.act(site.submit(queue="idle"), "cancel")
    site.run(step("a", approval=True))
    site.submit(queue="idle", headers=OTHER)
    assert usage["cost"] > 0
    expected = {
        "goals_submitted_total": 4,
        "goals_ended_total completed": 1,
        "goals_ended_total cancelled": 1,
        "goals_ended_total failed": 0,
        "open_goals queued": 1,
        "open_goals waiting": 1,
        "goals_needing_attention": 1,
        "steps_total completed": 1,
        "steps_total failed": 1,
        "replans_total": 1,
        "model_calls_total": 2,
        "tokens_total prompt": usage["prompt_tokens"],
        "tokens_total completion": usage["completion_tokens"],
        "queue_depth goalq": 0,
        "queue_age_seconds goalq": 0,
    }
    found = scrape(site)
    assert {name: found[name] for name in expected} == expected
    assert abs(found["cost_total CNY"] - usage["cost"]) < 1e-9


def test_depth_counts_work_that_the_store_holds_back_and_age_is_that_of_the_oldest(redis_url):
    with serving(redis_url) as site:
        client, started = site.service.client, time.time()
        oldest = client.submit("The oldest", queue="慢")
        stored_by = time.time()
        rest = [client.submit("Another", queue="慢", priority="low") for _ in range(80)]
        client.publisher.app.send_task("goalq.submit", kwargs={"goal": "Not stored yet"}, queue="goalq")
        asked = time.time()
        found = scrape(site)
        assert (found["queue_depth 慢"], found["queue_messages goalq"]) == (81, 1)
        assert asked - stored_by - 0.01 <= found["queue_age_seconds 慢"] <= time.time() - started + 0.01

        # Their messages stay in the broker, and must count as neither depth nor age.
        for handle in (oldest, *rest[:-1]):
            handle.cancel()
        found = scrape(site)
        assert found["queue_depth 慢"] == 1
        assert (
            0 < found["queue_age_seconds 慢"] <= time.time() - client.get(rest[-1].id).created_at.timestamp()
        )


def test_odd_queues_do_not_break_a_scrape(redis_server, monkeypatch):
    monkeypatch.setattr(queue_depths, "MOST_QUEUES", 2)
    redis_server.client.set("settings", "another app's")
    redis_server.client.lpush("goalq", "not a message", "[]")
    with serving(redis_server.url) as site:
        for queue in ("settings", "settings", "quiet"):
            site.submit(queue=queue)
        depths = {name: value for name, value in scrape(site).items() if name.startswith("queue_depth")}
    assert depths == {"queue_depth goalq": 0, "queue_depth settings": 2}


def test_age_finds_the_one_job_between_cancelled_ones(redis_url):
    with serving(redis_url) as site:
        handles = [site.service.client.submit("One of many", queue="slow") for _ in range(40)]
        stored_by = time.time()
        for handle in handles[:30] + handles[31:]:
            handle.cancel()
        waited = time.time() - stored_by
        assert scrape(site)["queue_age_seconds slow"] >= waited - 0.001


def test_a_recovered_lease_is_counted(redis_url):
    with serving(redis_url) as site:
        store = site.service.client.store
        Lease(store, Offer(site.submit()["id"], "plan", None, "task")).claim(0.01, "a silent worker", None)
        until(lambda: maintenance.sweep(store, lease_seconds=2).windows, "the lease to expire")
        assert scrape(site)["lease_recoveries_total"] == 1


def test_metrics_name_no_tenant_or_goal_and_need_a_key(redis_url):
    with serving(redis_url, api_keys=KEYS) as site:
        site.service.client.for_tenant("other").submit("x", queue="goalq.run.4711")
        text = site.get("/metrics", headers=OWN).text
        assert 'queue="goalq.run.*"} 1.0' in text and "4711" not in text and "other" not in text
        del site.headers["authorization"]
        problem(site.get("/metrics"), 401)
        ok(site.get("/healthz"))
