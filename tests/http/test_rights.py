"""What a key may do: its rights, its roles, its name, and what a server with keys keeps closed."""

import pytest

import goalq
from goalq.errors import SetupError
from goalq.security.redaction import Redactor
from goalq.settings import Settings
from goalq_api.http import create_app
from tests.http.harness import KEYS, OWN, bearer, ok, problem, serving
from tests.http.test_access import GUARDED, ROUTES, ask, owned, save  # noqa: F401
from tests.workers.harness import ledger, step


@goalq.policy
def large_refunds(call):
    amount = call.args.get("amount", 0)
    if amount > 5000:
        return goalq.deny("Nobody may refund that much")
    return goalq.ask("Over the limit", role="finance") if amount > 1000 else None


MORE_TOOLS = (save, large_refunds)
RIGHTS = ("submit", "read", "decide", "erase")
LISTED = [{"name": right, "can": [right], "secret_env": f"KEY_{right}"} for right in RIGHTS]
LISTED += [
    {"name": "treasury", "can": ["read", "decide"], "roles": ["finance"], "secret_env": "KEY_treasury"}
]
# Every other route that is no GET needs `submit`.
NEEDS = {
    **dict.fromkeys(("approve", "reject", "answer", "patch_plan", "retry_goal", "retry_batch"), ("decide",)),
    **dict.fromkeys(("delete_goal", "delete_goals", "clear_experience", "remove_experience"), ("erase",)),
    **dict.fromkeys(("cancel_goal", "cancel_batch"), ("submit", "decide")),
    "undo_goal": ("decide",),
    "get_info": RIGHTS,
}


def key(name):
    return bearer(f"secret-of-{name}")


@pytest.fixture(scope="module")
def shared_site(shared_stage):
    with pytest.MonkeyPatch.context() as patch:
        for listed in LISTED:
            patch.setenv(listed["secret_env"], f"secret-of-{listed['name']}")
        with serving(shared_stage.redis.url, api_keys=KEYS, http={"keys": LISTED, "queues": ["*"]}) as site:
            yield site


def test_each_route_is_refused_to_a_key_without_its_right(site, owned):  # noqa: F811
    nothing = dict.fromkeys(owned, "absent")
    for route in GUARDED:
        allowed = NEEDS.get(ROUTES[route], {"read" if route.startswith("GET") else "submit"})
        for right in RIGHTS:
            status = ask(site, route, nothing if right in allowed else owned, key(right)).status_code
            assert (status == 403) == (right not in allowed), (route, right, status)


def test_a_key_that_only_submits_cannot_give_a_template_a_wording(site):
    body = {"plan": {"matches": ["Say nothing"], "steps": [step("a")]}}
    assert "`matches`" in problem(site.put("/v1/templates/say", json=body, headers=key("submit")), 403)
    assert ok(site.put("/v1/templates/say", json=body))["matches"] == ["Say nothing"]


def test_the_key_that_submitted_a_refund_cannot_approve_it_and_a_decision_names_its_own_key(site):
    goal = site.settled(site.submit(step("pay", "refund", args={"amount": 180}), headers=key("submit")))
    url = f"/v1/goals/{goal['id']}/waiting/{goal['waiting'][0]['id']}/approve"
    forged = {"args": {"amount": 1800}, "by": "the CFO"}
    assert "no right to decide" in problem(site.post(url, json=forged, headers=key("submit")), 403)

    assert ok(site.post(url, json={"by": "Kim"}, headers=key("decide"))).keys() == {"id", "status"}
    assert site.settled(goal)["decisions"][0]["by"] == "Kim (decide)"
    assert ledger[goal["id"]] == [("refund 180", "pay")]


def test_an_edit_meets_the_policies_again_and_only_a_key_with_the_role_decides_it(site):
    goal = site.run(step("pay", "refund", args={"amount": 180}), max_replans=0)

    def decide(verdict, headers, **body):
        url = f"/v1/goals/{goal['id']}/waiting/{site.settled(goal)['waiting'][0]['id']}/{verdict}"
        return site.post(url, json=body, headers=headers)

    ok(decide("approve", key("decide"), args={"amount": 1800}))
    assert site.settled(goal)["waiting"][0]["role"] == "finance"
    for verdict in ("approve", "reject"):
        for headers in (key("decide"), OWN):
            assert "needs the role 'finance'" in problem(decide(verdict, headers), 403)
    ok(decide("approve", key("treasury"), args={"amount": 18000}))
    ended = site.settled(goal)
    assert [(made["by"], made["refused"]) for made in ended["decisions"]] == [
        ("decide", None),
        ("treasury", "A policy denied the call: Nobody may refund that much"),
    ]
    assert (ended["status"], ledger[goal["id"]]) == ("failed", [])


def test_a_key_says_what_it_can_do(site):
    info = ok(site.get("/v1/info", headers=key("treasury")))
    assert (info["key"], info["can"], info["roles"]) == ("treasury", ["read", "decide"], ["finance"])
    info = ok(site.get("/v1/info", headers=OWN))
    assert (info["key"], info["can"], info["roles"]) == ("default", list(RIGHTS), [])


def test_with_keys_other_queues_and_notify_tasks_are_closed_until_they_are_listed(stage):
    with serving(stage.redis.url, api_keys=KEYS, http={}) as site:
        site.submit(step("a"), queue="goalq")
        for path, more in {
            "goals": {},
            "schedules": {"cron": "0 0 1 1 *"},
            "batches": {"rows": [{}]},
        }.items():
            body = {"goal": "${params}", **more}
            assert "[http] queues" in problem(site.post(f"/v1/{path}", json=body | {"queue": "admin"}), 422)
            notify = {"notify": {"task": "shop.delete_customer"}}
            assert "notify_tasks" in problem(site.post(f"/v1/{path}", json=body | notify), 422)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"secret_env": "sk-pasted-by-mistake"}, "names for the API key 'shop' is not set"),
        ({"can": ["approve"]}, "'submit', 'read', 'decide' or 'erase'"),
        ({"role": ["finance"]}, "Did you mean 'roles'"),
        ({"secret_env": "SAME"}, "same secret"),
    ],
)
def test_a_bad_key_stops_the_server_and_names_the_cause(monkeypatch, entry, cause):
    monkeypatch.setenv("SAME", "own-secret-1")
    tables = {"http": {"keys": [{"name": "shop", "can": ["read"], "secret_env": "UNSET"} | entry]}}
    with pytest.raises(SetupError, match=cause) as raised:
        create_app(Settings(redis_url="redis://unused.invalid", api_keys=KEYS, tables=tables))
    assert "sk-pasted" not in str(raised.value)


def test_a_listed_keys_secret_is_hidden_in_logs(monkeypatch):
    monkeypatch.setenv("KEY_read", "secret-of-read")
    assert Redactor(Settings(tables={"http": {"keys": LISTED}}))("got secret-of-read") == "got [redacted]"
