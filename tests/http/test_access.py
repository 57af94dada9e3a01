"""Who may ask: every route with no key, a wrong key and another tenant's key; and a server without keys."""

import asyncio
import re
from uuid import uuid4

import httpx2
import pytest

import goalq
from goalq.settings import Settings
from goalq_api.http import create_app
from tests.http.harness import OTHER, OWN, bearer, ok, problem, serving
from tests.workers.harness import step

PUBLIC = {"GET /healthz"}
MARK = "only-the-owner"
# The bodies of the routes that need one.
BODIES = {
    "submit_goal": {"goal": "Another", "queue": "idle"},
    "answer": {"text": "yes"},
    "patch_plan": {"steps": [step("new")]},
    "put_schedule": {"id": MARK, "cron": "0 0 1 1 *", "goal": "Another"},
    "save_template": {"plan": [step("a")]},
    "add_lesson": {"text": "Another"},
    "send_message": {"text": "Another"},
    "submit_batch": {"goal": "Greet ${params.name}", "rows": [{"name": "Another"}], "queue": "idle"},
}
QUERIES = {"delete_goals": {"metadata.owner": MARK}}


@goalq.tool(effect="read")
def save():
    """Save a file."""
    return goalq.save_artifact("a.txt", MARK)


MORE_TOOLS = (save,)
# From the app, so that a new route is walked as soon as it exists.
ROUTES = {
    f"{method.upper()} {path}": operation["operationId"]
    for path, operations in create_app(Settings(redis_url="redis://unused.invalid"))
    .openapi()["paths"]
    .items()
    for method, operation in operations.items()
}
GUARDED = sorted(ROUTES.keys() - PUBLIC)


@pytest.fixture
def owned(site):
    """One of everything, all the tenant `default`'s."""
    fields = {"goal": "Greet ${params.name}", "rows": [{"name": MARK}], "queue": "idle"}
    batch = ok(site.post("/v1/batches", json=fields, headers={"Idempotency-Key": uuid4().hex}), 202)
    steps = step("a", "save"), step("b", after=["a"], approval=True)
    goal = site.run(*steps, goal=MARK, max_replans=0, metadata={"owner": MARK})
    ok(site.post("/v1/schedules", json={"id": MARK, "cron": "0 0 1 1 *", "goal": MARK}), 201)
    ok(site.put(f"/v1/templates/{MARK}", json={"plan": [step(MARK)]}))
    ok(site.post(f"/v1/signals/{MARK}"))
    lesson = ok(site.post("/v1/experience", json={"text": MARK}), 201)
    return {
        "goals/{id}": goal["id"],
        "batches/{id}": batch["id"],
        "steps/{step}": "a",
        "artifacts/{name}": "a.txt",
        "waiting/{entry}": goal["waiting"][0]["id"],
        "schedules/{id}": MARK,
        "signals/{name}": MARK,
        "templates/{name}": MARK,
        "experience/{id}": lesson["id"],
    }


def ask(site, route, owned, headers):
    method, path = route.split()
    path = re.sub(r"(\w+)/\{\w+\}", lambda found: f"{found[1]}/{owned[found[0]]}", path)
    request = site.build_request(
        method, path, json=BODIES.get(ROUTES[route]), params=QUERIES.get(ROUTES[route])
    )
    del request.headers["authorization"]
    request.headers.update(headers)
    response = site.send(request, stream=True)
    if "event-stream" not in response.headers.get("content-type", ""):
        response.read()
    response.close()
    return response


def everything(site, owned):
    paths = ("goals/" + owned["goals/{id}"], "goals?limit=1", "schedules", "templates", "experience")
    return [ok(site.get(f"/v1/{path}")) for path in (*paths, "batches/" + owned["batches/{id}"])]


@pytest.mark.parametrize("route", GUARDED)
def test_only_the_owners_key_reaches_what_is_the_owners(site, owned, route):
    before = everything(site, owned)
    for headers in ({}, bearer("own-secret-"), bearer("default"), {"Authorization": "Basic own-secret-1"}):
        response = ask(site, route, owned, headers)
        problem(response, 401, "unauthorized")
        assert response.headers["www-authenticate"] == "Bearer"

    response = ask(site, route, owned, OTHER)
    if "{" in route and not route.startswith(("PUT", "POST /v1/signals")):
        problem(response, 404)
    else:
        assert response.is_success and (not route.startswith("GET") or MARK not in response.text)
    assert everything(site, owned) == before
    for kind in ("schedules", "templates", "signals"):
        site.delete(f"/v1/{kind}/{MARK}", headers=OTHER)

    # So that the 404 above was the key's doing. These find the goal, in a state that forbids them.
    refused = {"retry_goal": 409, "undo_goal": 409, "answer": 422}.get(ROUTES[route])
    response = ask(site, route, owned, OWN)
    assert response.status_code == refused if refused else response.is_success


def test_another_tenant_cannot_wait_on_a_goal_or_save_its_plan(site):
    goal = site.run(step("a"))
    problem(site.get(f"/v1/goals/{goal['id']}?wait=60", headers=OTHER), 404)
    problem(site.put("/v1/templates/copy", json={"goal_id": goal["id"]}, headers=OTHER), 404)
    assert ok(site.put("/v1/templates/copy", json={"goal_id": goal["id"]}))["steps"][0]["id"] == "a"
    assert site.run(template="copy")["status"] == "completed"
    others = site.submit(template="copy", headers=OTHER)
    assert "no template" in ok(site.get(f"/v1/goals/{others['id']}?wait=60", headers=OTHER))["error"]


def test_the_public_routes_need_no_key_and_show_no_goal(site, owned):
    for path in ("/", "/openapi.json", "/healthz"):
        response = httpx2.get(site.base_url.join(path), trust_env=False)
        assert response.status_code == 200
        assert MARK not in response.text and owned["goals/{id}"] not in response.text


def test_a_key_says_whose_it_is(site):
    assert [ok(site.get("/v1/info", headers=key))["tenant"] for key in (OWN, OTHER)] == ["default", "other"]
    problem(site.get("/v1/info", headers={"Authorization": "Bearer 密钥".encode()}), 401)


@pytest.fixture(scope="module")
def keyless(shared_stage):
    with serving(shared_stage.redis.url) as site:
        yield site


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://shop.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"},
        {"Host": "shop.example", "Origin": "http://shop.example", "Sec-Fetch-Site": "same-origin"},
        {"Host": "127.0.0.1.shop.example"},
        {"X-Forwarded-For": "192.0.2.1"},
    ],
    ids=str,
)
def test_without_keys_what_another_site_could_send_is_refused(keyless, headers):
    goal = keyless.submit(queue="idle")
    problem(keyless.post("/v1/goals", json={"goal": "x"}, headers=headers), 403, "forbidden")
    problem(keyless.post("/v1/goals", data={"goal": "x"}, files={"files": b"x"}, headers=headers), 403)
    problem(keyless.post(f"/v1/goals/{goal['id']}/cancel", headers=headers), 403)
    problem(keyless.get("/v1/goals", headers=headers), 403)
    assert ok(keyless.get("/v1/goals?limit=1"))["goals"][0] == {
        name: goal[name] for name in goalq.goal.GoalSummary.model_fields
    }


@pytest.mark.parametrize("kind", ["text/plain", "application/x-www-form-urlencoded", "multipart/form-data"])
def test_a_body_that_a_form_could_send_is_refused(keyless, kind):
    response = keyless.post("/v1/goals", content='{"goal": "x"}', headers={"Content-Type": kind})
    assert "application/json" in problem(response, 415)


def test_without_keys_the_page_and_links_to_it_work(keyless):
    for host in (f"localhost:{keyless.port}", f"[::1]:{keyless.port}"):
        page = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
        assert keyless.submit(queue="idle", headers=page)["tenant"] == "default"
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert keyless.get("/", headers=link).status_code == 200
    problem(keyless.get("/", headers=link | {"Sec-Fetch-Dest": "iframe"}), 403)


def test_without_keys_another_machine_is_refused_whatever_serves_the_app(keyless):
    async def get():
        transport = httpx2.ASGITransport(keyless.app, client=("192.0.2.1", 4000))
        async with httpx2.AsyncClient(transport=transport) as client:
            return await client.get("http://localhost/v1/info")

    assert "other machines" in problem(asyncio.run(get()), 403)
