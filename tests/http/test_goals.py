import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

import goalq
from goalq.goal.spec import GoalSpec
from goalq.plan import Step
from goalq.store.goals import queries
from tests.http.harness import OTHER, bearer, ok, problem
from tests.support.waiting import until
from tests.workers.harness import step

JSON = {"Content-Type": "application/json"}


@goalq.tool(effect="read")
def save(name: str, content_type: str | None = None):
    """Save a page."""
    return goalq.save_artifact(name, "<script>alert(1)</script>", content_type)


@goalq.tool(effect="read")
def awkward():
    """Return what JSON encoders stumble on."""
    return {"big": 2**80, "lone": "\ud83d", "\ud83d": [], "break": "\u2028"}


MORE_TOOLS = (save, awkward)


def test_a_goal_is_accepted_planned_and_read_back(site, stage):
    stage.script(planner={"steps": [{"id": "a", "task": "比较价格"}]}, step="茶更便宜")
    response = site.post("/v1/goals", json={"goal": "比较茶和咖啡", "strategy": "plan"})
    goal = ok(site.get(response.headers["location"], params={"wait": 60}))
    assert (response.status_code, goal["answer"]) == (202, "茶更便宜")
    assert goal == stage.client.get(goal["id"]).model_dump(mode="json")
    detail = ok(site.get(f"/v1/goals/{goal['id']}/steps/a"))
    assert [entry["type"] for entry in detail.pop("transcript")] == ["reply"]
    assert detail == goal["steps"][0]


def test_a_numeric_id_is_read_as_it_was_typed(site):
    body = '{"plan": [{"id": 1.10, "tool": "echo", "args": {"value": 1.10}}, {"id": 1.1, "tool": "echo"}]}'
    goal = site.settled(ok(site.post("/v1/goals", content=body, headers=JSON), 202))
    assert goal["answer"] == {"1.10": 1.1, "1.1": None}


def test_null_means_unset(site):
    steps = [dict.fromkeys(Step.model_fields) | {"id": 1, "tool": "echo"}, step("b") | {"depends_on": 1}]
    goal = site.submit(**dict.fromkeys(GoalSpec.model_fields) | {"plan": {"goal": None, "steps": steps}})
    assert site.settled(goal)["status"] == "completed"


def test_a_plan_can_declare_params(site):
    plan = {"params": {"item": "string"}, "steps": [step("a", args={"value": "${params.item}"})]}
    assert site.run(plan=plan, params={"item": "茶"})["answer"] == "茶"


def test_awkward_results_come_back_as_python_reads_them(site, stage):
    goal = site.run(step("a", "awkward"))
    assert goal["answer"] == stage.client.get(goal["id"]).answer and goal["answer"]["big"] == 2**80
    assert ok(site.get(f"/v1/goals/{goal['id']}/steps/a"))["transcript"][-1]["result"] == goal["answer"]


def test_a_step_can_have_any_id(site):
    names = ["a/b", "/查询/ 价格?#%2F/", "a/events", "🫖"]
    goal = site.run(*map(step, names))
    for name in names:
        assert ok(site.get(f"/v1/goals/{goal['id']}/steps/{quote(name, safe='')}"))["id"] == name
    assert "no step 'b'" in problem(site.get(f"/v1/goals/{goal['id']}/steps/b"), 404)


@pytest.mark.parametrize(
    ("name", "saved_as", "sent_as"),
    [
        ('报告 "1".html', None, "application/octet-stream"),
        ("a.svg", None, "application/octet-stream"),
        ("a.js", None, "application/octet-stream"),
        ("a.txt", "text/plain, text/html", "application/octet-stream"),
        ("a.csv", None, "text/csv; charset=utf-8"),
    ],
)
def test_an_artifact_is_a_download_that_cannot_run(site, name, saved_as, sent_as):
    goal = site.run(step("a", "save", args={"name": name, "content_type": saved_as}))
    response = site.get(f"/v1/goals/{goal['id']}/artifacts/{quote(name)}")
    assert (response.content, response.headers["content-type"]) == (b"<script>alert(1)</script>", sent_as)
    disposition = response.headers["content-disposition"]
    assert disposition.startswith("attachment;") and disposition.endswith(f"UTF-8''{quote(name)}")
    assert response.headers["x-content-type-options"] == "nosniff"
    assert "sandbox" in response.headers["content-security-policy"]
    problem(site.get(f"/v1/goals/{goal['id']}/artifacts/no/such"), 404, "not_found")


def test_an_idempotency_key_names_one_goal_of_one_tenant(site, stage):
    key = {"Idempotency-Key": "订单-17".encode()}
    with ThreadPoolExecutor(8) as pool:
        (first,) = set(pool.map(lambda _: site.submit(step("a"), headers=key)["id"], range(8)))
    assert site.submit(step("a"), headers=key | bearer("own-secret-2"))["id"] == first
    assert stage.submit(step("a"), idempotency_key="订单-17").id == first
    assert site.submit(step("b"), headers=key | OTHER)["id"] != first
    problem(site.post("/v1/goals", json={"goal": "Another"}, headers=key), 422, "idempotency_conflict")


def test_the_list_is_paged_and_filtered(site):
    ids = [site.submit(queue="idle", metadata={"客户": "甲", "n": n})["id"] for n in range(5)]
    waiting = site.run(step("a", approval=True), metadata={"客户": "甲"})

    def listed(**params):
        page = ok(site.get("/v1/goals", params={"metadata.客户": "甲", **params}))
        return [goal["id"] for goal in page["goals"]], page["next"]

    first, after = listed(status="queued", limit=3)
    assert (first, listed(status="queued", limit=3, after=after)) == (ids[:1:-1], (ids[1::-1], None))
    assert listed(**{"metadata.n": 3}) == ([ids[3]], None)
    assert listed(status="attention") == ([waiting["id"]], None)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("staus=failed", "'status'"),
        ("customer=1", "metadata.KEY"),
        ("limit=0", "limit"),
        ("status=x", "queued"),
    ],
)
def test_a_bad_filter_is_refused(site, query, cause):
    assert cause in problem(site.get(f"/v1/goals?{query}"), 422, "invalid_input")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "no goal"),
        (b"[]", "should be an object"),
        (b'{"goal": "a",\n "goal": "b"}', "line 2"),
        (b'{"goal": ', "ends too early"),
        ('{"goal": "茶"}'.encode("gb18030"), "UTF-8"),
        (b'{"goal": "\\ud83d"}', "surrogate"),
        (b'{"goal": "a", "max_cost": NaN}', "max_cost"),
        (b'{"goal": "a", "max_replan": 1}', "Did you mean 'max_replans'"),
        (b'{"goal": false}', "goal cannot be false"),
        (b'{"plan": [{"id": "a", "tool": "pay", "approval": "no"}]}', "plan.0.approval cannot be"),
        (b'{"goal": "a", "tenant": "other"}', "unknown key 'tenant'"),
        (b'{"goal": "a", "queue": "shop:cart"}', "`queue`"),
        (b'{"goal": "a", "queue": "goalq.run.1"}', "reserved"),
        (b'{"goal": "a", "notify": {"task": "a", "queue": "unacked"}}', "reserved"),
        (b'{"goal": "a", "notify": {"task": "goalq.submit"}}', "your own app"),
    ],
)
def test_a_bad_request_is_told_its_cause(site, body, cause):
    assert cause in problem(site.post("/v1/goals", content=body, headers=JSON), 422)


def test_every_fault_of_a_plan_is_listed(site):
    plan = [step("a", after=["b"], aproval=True), step("b", after=["a"])]
    body = ok(site.post("/v1/goals", json={"plan": plan}), 422)
    assert body["code"] == "invalid_plan"
    assert {fault["kind"] for fault in body["faults"]} == {"unknown_key", "cycle"}


def test_unknown_routes_and_methods_are_problems_too(site):
    problem(site.get("/v2/goals"), 404, "not_found")
    response = site.put("/v1/goals")
    problem(response, 405, "method_not_allowed")
    assert response.headers["allow"] == "DELETE, GET, POST"


def test_the_callers_trace_is_kept(site, stage):
    trace = f"00-{'1a' * 16}-{'2b' * 8}-01"
    for sent, kept in ((trace, trace), ("nonsense", None)):
        goal = site.submit(queue="idle", headers={"traceparent": sent})
        assert queries.record(stage.client.store, goal["id"]).trace == kept


@pytest.mark.parametrize("strategy", ["plan", "react"])
def test_a_follow_up_knows_what_was_asked_answered_and_done(site, stage, strategy):
    steps = (
        step("mail", "email", args={"to": "li@example.com"}),
        step("say", after=["mail"], args={"value": "已通知"}),
    )
    earlier = site.run(*steps, goal="通知李先生", metadata={"customer": "c-4711"})
    stage.script(planner={"steps": [{"id": "a", "task": "Say who"}]}, step="李先生")
    goal = site.run(goal="你通知了谁？", follows=earlier["id"], strategy=strategy)
    prompts = [request.text for request in stage.model.requests if request.goal_id == goal["id"]]
    assert goal["answer"] == "李先生"
    assert all(fact in prompts[0] for fact in ("通知李先生", "已通知", "email", "li@example.com"))
    assert "c-4711" not in json.dumps(prompts)


def test_another_tenants_goal_cannot_be_followed(site):
    def refusal(goal_id):
        response = site.post("/v1/goals", json={"goal": "And then?", "follows": goal_id}, headers=OTHER)
        return problem(response, 422).replace(goal_id, "ID")

    assert refusal(site.run(step("a"))["id"]) == refusal("no-such-goal")


def test_schedules_are_made_replaced_fired_and_removed(site):
    fields = {"id": "每日", "cron": "0 9 * * *", "timezone": "Asia/Shanghai", "plan": [step("a")]}
    made = site.post("/v1/schedules", json=fields)
    assert ok(made, 201)["next_at"].endswith("T01:00:00.000Z")
    assert ok(site.get("/v1/schedules"))["schedules"] == [ok(site.get(made.headers["location"]))]
    ok(site.post("/v1/schedules", json=fields | {"cron": "* * * * * *"}), 201)
    goal_id = until(lambda: ok(site.get("/v1/schedules/每日"))["last_goal"], "the schedule to fire")
    assert site.delete("/v1/schedules/每日").status_code == 204
    assert site.settled({"id": goal_id})["status"] == "completed"
    problem(site.get("/v1/schedules/每日"), 404)
    unlisted = fields | {"webhook": "http://localhost/hook"}
    assert "GOALQ_WEBHOOK_HOSTS" in problem(site.post("/v1/schedules", json=unlisted), 422)
