"""Batches on a worker and a real Redis, through Python, HTTP and the command line."""

import asyncio
import csv
import threading
from collections import Counter
from pathlib import Path

import pytest

import goalq as library
from goalq import redis_keys
from goalq.errors import Conflict, IdempotencyConflict, NotFound
from goalq.goal.parse import parse_spec
from goalq.store import batches
from goalq.testing import replay
from tests.http.harness import KEYS, OTHER, ok, problem, serving
from tests.support.waiting import until
from tests.workers.harness import step

sent, broken, gate = Counter(), set(), threading.Event()


@library.tool
def send(to: str):
    """Send a letter."""
    assert gate.wait(60)
    if to in broken:
        raise library.NothingHappened("the post office is closed")
    sent[to] += 1
    return f"=sent to {to}"


@library.tool
def translate(to: str):
    """Call a paid service."""
    library.report_usage(cost=1)
    sent[to] += 1


MORE_TOOLS = (send, translate)
PRICES = {"input": 1000, "output": 1000}
SETTINGS = {"tables": {"models": {"scripted": {"prices": PRICES, "max_output_tokens": 100}, "unpriced": {}}}}
SEND = {"plan": [step("a", "send", args={"to": "${params.to}"})], "max_replans": 0}


@pytest.fixture
def client(stage, request):
    sent.clear(), broken.clear(), gate.set()
    yield stage.client.for_tenant(request.node.name[:200])
    gate.set()


def people(count):
    return [{"to": f"{n:03}"} for n in range(1, count + 1)]


def once_each(rows):
    return {row["to"]: 1 for row in rows}


def test_commands_run_a_file_and_retry_only_its_failed_rows(client, goalq, plan_file):
    def batch(*args):
        return goalq("batch", *args, "--redis-url", client.store.url, "--tenant", client.tenant)

    submit = ("submit", "rows.csv", "--plan", plan_file(*SEND["plan"]), "--max-replans", 0)
    Path("rows.csv").write_text("to;city\n007;北京\n;Oslo\n", encoding="utf-8")
    refused = batch(*submit)
    assert (refused.status, "rows.csv, line 3" in refused.err, client.list().goals) == (2, True, [])

    Path("rows.csv").write_text("to;city\n007;北京\n008;Oslo\n009;Lima\n", encoding="utf-8")
    broken.add("008")
    (id,) = batch(*submit).out.split()
    waited = batch("wait", id)
    assert waited.status == 1
    assert "3 rows: 2 completed, 1 failed" in waited.out and f"Row 2, goal {id}-2" in waited.out
    assert "post office is closed" in batch("results", id, "--status", "failed").out

    broken.clear()
    assert (batch("retry", id).err, batch("wait", id).status) == ("Rows retried: 1.\n", 0)
    again = batch(*submit)
    assert (again.out, "submitted before" in again.err, batch("cancel", id).status) == (f"{id}\n", True, 2)
    batch("results", id, "-o", "out.csv")
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row[:4] for row in csv.reader(file)] == [
            ["to", "city", "status", "answer"],
            ["007", "北京", "completed", "'=sent to 007"],
            ["008", "Oslo", "completed", "'=sent to 008"],
            ["009", "Lima", "completed", "'=sent to 009"],
        ]
    assert sent == {"007": 1, "008": 1, "009": 1}
    assert "3/3" in batch("list").out


def test_an_interrupted_submission_goes_on_and_doubles_nothing(client, monkeypatch):
    def interrupt(stored, _):
        if stored == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        client.enqueue_batch(people(4), SEND, progress=interrupt)
    first = client.batch(client.list_batches()[0].id)
    with monkeypatch.context() as patch:
        patch.setattr(batches, "INTERRUPTED_AFTER_SECONDS", -1)
        assert first.wait(60).status == "interrupted"
    assert [row.status for row in first.results()] == ["completed"] * 2 + ["not_submitted"] * 2

    second = client.submit_batch(people(4), **SEND)
    assert (second.id, second.wait(60).status, sent) == (first.id, "completed", once_each(people(4)))
    assert client.submit_batch(people(4), **SEND, idempotency_key="anew").wait(60).id != first.id
    with pytest.raises(IdempotencyConflict):
        client.submit_batch(people(3), **SEND, idempotency_key="anew")


@pytest.mark.parametrize(("limit", "cap"), [("max_tokens", 2500), ("max_cost", 2.5)])
def test_rows_share_one_cap_and_go_on_when_it_is_raised(client, stage, limit, cap):
    stage.script(step="Done")
    fields = {"strategy": "react", "tools": [], "concurrency": 6, limit: cap}
    handle = client.submit_batch(people(30), "Greet ${params.to}", **fields)
    batch, rows = handle.wait(60), list(handle.results())
    tokens = sum(row.usage.prompt_tokens + row.usage.completion_tokens for row in rows)
    assert batch.usage.prompt_tokens + batch.usage.completion_tokens == tokens
    assert batch.usage.cost == pytest.approx(tokens / 1000)
    assert 1250 < tokens <= 2500
    assert (batch.status, batch.error_code, batch.done) == ("failed", "budget_exhausted", 30)
    assert {row.error_code for row in rows} == {None, "budget_exhausted"}
    assert client.get(rows[-1].goal_id).steps == []

    with pytest.raises(Conflict, match=f"used up its {limit}"):
        handle.retry()
    assert handle.retry(**{limit: 100 * cap}) == batch.counts.failed
    batch = handle.wait(60)
    assert (batch.status, batch.usage.model_calls, batch.error) == ("completed", 30, None)


def test_single_goals_pass_a_batch_whose_queued_rows_can_be_cancelled_and_resumed(client):
    gate.clear()
    handle = client.submit_batch(people(40), **SEND, concurrency=2, deadline_seconds=600)
    until(lambda: all(client.get(f"{handle.id}-{n}").status == "running" for n in (1, 2)))
    timers = client.store.redis.zrange(redis_keys.key("timers"), 0, -1)
    assert f"{handle.id}-2\n".encode() in timers and f"{handle.id}-3\n".encode() not in timers
    spec = parse_spec({"plan": [step("a")]})
    assert client.enqueue(spec, max_open=3).wait(60).status == "completed"
    assert (handle.get().counts.running, handle.get().counts.queued) == (2, 38)

    client.handle(f"{handle.id}-40").cancel()
    handle.cancel(by="ann")
    batch = handle.get()
    assert (batch.status, batch.counts.cancelled, batch.cancelled_by) == ("cancelled", 40, "ann")
    gate.set()
    until(lambda: not any(client.get(f"{handle.id}-{n}").stopping for n in (1, 2)))
    assert set(sent) <= {"001", "002"}

    assert handle.retry(concurrency=30) == 39
    assert (handle.wait(60).counts.completed, sent) == (39, once_each(people(39)))
    redis, name = client.store.redis, f"{client.tenant}\n{handle.id}"
    assert redis.pttl(redis_keys.key("batch", name)) > 0 < redis.pttl(redis_keys.key("batch_rows", name))
    assert not redis.exists(
        *map(redis_keys.key, ("queued_rows", "batches_due")), redis_keys.key("batch_queue", name)
    )


def test_rows_that_wait_for_a_person_make_room_for_the_rest(client):
    async def run():
        async with library.AsyncClient(settings=client.settings, tenant=client.tenant) as other:
            plan = {
                "params": {"n": "integer"},
                "steps": [step("a", "refund", args={"amount": "${params.n}"})],
            }
            await other.save_template("pay", plan)
            handle = await other.submit_batch([{"n": "500"}, {"n": "5"}], template="pay", concurrency=1)
            batch = await handle.wait(60)
            assert (batch.status, batch.counts.completed, await handle.retry()) == ("waiting", 1, 0)
            await other.handle(f"{handle.id}-1").approve()
            assert (await handle.wait(60)).status == "completed"
            return [row.answer async for row in handle.results()]

    assert asyncio.run(run()) == [500, 5]


def test_a_cost_cap_is_not_left_unenforced_on_a_model_of_unknown_price(client, stage):
    fields = {"strategy": "react", "model": "unpriced", "max_cost": 1, "concurrency": 1}
    batch = client.submit_batch(people(3), "Greet ${params.to}", **fields).wait(60)
    assert (batch.counts.failed, batch.error_code, batch.usage.model_calls) == (3, "unknown_price", 0)


def test_http_runs_pages_and_guards_batches(client, stage):
    broken.add("002")
    with serving(stage.redis.url, api_keys=KEYS, http={"max_open_goals": 5}) as site:
        batch = ok(site.post("/v1/batches", json={"csv": "to\n001\n002\n003\n", **SEND}), 202)
        path = f"/v1/batches/{batch['id']}"
        assert stage.client.batch(batch["id"]).wait(60).status == ok(site.get(path))["status"] == "failed"
        page = ok(site.get(f"{path}/rows", params={"limit": 1, "status": "completed"}))
        rest = ok(site.get(f"{path}/rows", params={"after": page["next"], "status": "completed"}))
        assert [row["columns"]["to"] for row in page["rows"] + rest["rows"]] == ["001", "003"]
        assert rest["next"] is None and "'=sent to 003" in site.get(f"{path}/results").text

        for method, tail in [
            ("GET", ""),
            ("GET", "/rows"),
            ("GET", "/results"),
            ("POST", "/retry"),
            ("POST", "/cancel"),
        ]:
            problem(site.request(method, path + tail, headers=OTHER), 404)
        assert ok(site.get("/v1/batches", headers=OTHER)) == {"batches": [], "next": None}
        assert "Row 2" in problem(site.post("/v1/batches", json={"rows": [{"to": 1}, {}], **SEND}), 422)
        assert "reserved" in problem(
            site.post("/v1/batches", json={"rows": people(1), "queue": "unacked", **SEND}), 422
        )
        six = {"rows": people(6), **SEND}
        assert f"Row 1: goal {batch['id']}-1" in problem(site.post("/v1/batches", json=six), 409)
        assert "5 queued rows" in problem(site.post("/v1/batches", json=six | {"repeated_rows": "run"}), 429)

        broken.clear()
        ok(site.post(f"{path}/retry"))
        assert (stage.client.batch(batch["id"]).wait(60).status, sent) == ("completed", once_each(people(3)))
    with pytest.raises(NotFound):
        client.batch(batch["id"]).get()


def test_what_tools_report_counts_against_the_shared_cap(client):
    plan = [step("a", "translate", args={"to": "${params.to}"})]
    batch = client.submit_batch(people(6), plan=plan, max_cost=2.5, concurrency=1)
    ended = batch.wait(60)
    assert (ended.error_code, ended.counts.completed, ended.usage.cost) == ("budget_exhausted", 3, 3)
    batch.retry(max_cost=6)
    assert (batch.wait(60).status, sent) == ("completed", once_each(people(6)))


def test_a_row_whose_answer_lacks_something_is_partial(client, stage):
    stage.script(planner={"asks": {"a": "a name"}, "steps": [step("a")]}, answer="Ann.\nMISSING: the age")
    batch = client.submit_batch(people(1), "Name and age of ${params.to}", max_replans=0)
    assert (batch.wait(60).partial, [row.partial for row in batch.results()]) == (1, [True])


def test_a_row_that_the_cap_stopped_replays_as_far_as_it_went(client):
    pay = step("a", "translate", args={"to": "${params.to}"})
    batch = client.submit_batch(people(1), plan=[pay, step("b", after="a")], row_max_cost=0.5)
    assert batch.wait(60).counts.failed == 1
    assert replay(client.handle(f"{batch.id}-1").export()).differences == []
