"""A worker is killed with calls under way, and its successor has other versions of their tools."""

import json

import pytest

from goalq.testing import call
from tests.crashes import versioned_tools
from tests.crashes.harness import open_site
from tests.support.waiting import until

STUCK = {"order": "stuck"}
MISSING_TOOL_SECONDS = 4


def _step(tool, args, id="it", after=(), **fields):
    return {"id": id, "tool": tool, "args": args, "depends_on": list(after), **fields}


def _turns(request):
    """Told that a payment was not made, a model makes it again."""
    if request.turn == 0:
        return call("pay", **STUCK)
    told = request.observations[-1]
    return call("pay", **STUCK, currency="USD") if "not called" in told else told


HOLD = _step("hold", {}, "hold")
PLANS = {
    "task": [{"id": "it", "task": "Pay"}],
    **{tool: [_step(tool, STUCK)] for tool in ("pay", "charge", "reserve", "ship", "notify", "fax")},
    "email": [_step("email", {"to": "stuck"})],
    "approved": [_step("refund", {"amount": 5})],
    "edited": [_step("refund", {"amount": 5})],
    "book": [_step("book", {"order": "1"})],
    "repeat": [
        _step("email", {"to": "al"}, "first"),
        HOLD | {"depends_on": ["first"]},
        _step("email", {"to": "${item}"}, after=["hold"], for_each=["al", "bo"]),
    ],
    "resumed": [
        _step("email", {"to": "stuck"}, "first"),
        _step("email", {"to": "${item}"}, after=["first"], for_each=["stuck"]),
    ],
    "gone": [HOLD, _step("fax", {"order": "1"}, after=["hold"])],
}


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    """The site, and a goal for each of PLANS that version 1 began and version 2 now has."""
    with open_site(tmp_path_factory.mktemp("deploy"), versioned_tools, _turns) as site:
        old = site.fleet.start(16, env={versioned_tools.VARIABLE: 1})
        goals = {name: site.submit(*steps) for name, steps in PLANS.items()}
        for name in PLANS.keys() - {"approved", "edited", "gone"}:
            until(lambda name=name: site.effects(goals[name]), f"{name} to start")
        until(lambda: site.calls(goals["gone"]))
        for name in ("approved", "edited", "book"):
            goals[name].wait(60)
        old.kill()
        goals["approved"].approve()
        goals["edited"].approve(args={"amount": 4})
        goals["book"].retry()
        site.open_gate("deployed")
        env = {versioned_tools.VARIABLE: 2, "GOALQ_MISSING_TOOL_SECONDS": MISSING_TOOL_SECONDS}
        site.fleet.start(16, env=env)
        yield site, goals


def _arguments(site, handle):
    return [json.loads(line.receipt) for line in site.effects(handle)]


def _the_wait(handle):
    (wait,) = handle.wait(60).waiting
    return wait


def test_a_step_whose_tool_is_gone_shows_why_it_waits_and_then_fails(deployed):
    handle = deployed[1]["gone"]
    step = until(lambda: (step := handle.get().step("it")).waits_until and step)
    assert (step.status, step.waits_for) == ("pending", "a worker that has the tool 'fax'")
    ended = handle.wait(60).step("it")
    assert (ended.error_code, ended.waits_for, ended.attempts) == ("unknown_tool", None, 1)
    assert ended.finished_at >= step.waits_until


@pytest.mark.parametrize("name", ["task", "reserve", "ship", "notify", "fax"])
def test_an_interrupted_call_waits_for_a_person_however_its_tool_has_changed(deployed, name):
    site, handle = deployed[0], deployed[1][name]
    wait = _the_wait(handle)
    assert (wait.kind, wait.args) == ("unknown_outcome", STUCK)
    handle.approve(result="it went through")
    assert handle.wait(60).step("it").result == "it went through"
    assert _arguments(site, handle) == [STUCK]
    assert "unknown" not in [effect.outcome for effect in handle.effects()]


def test_arguments_that_no_longer_fit_can_be_edited_but_not_just_approved(deployed):
    site, handle = deployed[0], deployed[1]["pay"]
    assert "'currency' is missing" in _the_wait(handle).reason
    handle.approve()
    assert _the_wait(handle).kind == "unknown_outcome"
    handle.approve(args=STUCK | {"currency": "USD"})
    assert handle.wait(60).status == "completed"
    assert _arguments(site, handle) == [STUCK, STUCK | {"currency": "USD"}]


def test_an_unknown_outcome_names_the_defaults_that_approving_would_add(deployed):
    site, handle = deployed[0], deployed[1]["email"]
    wait = _the_wait(handle)
    assert wait.args == {"to": "stuck"}
    assert '{"cc":""}' in wait.reason.replace(" ", "")
    handle.approve()
    assert handle.wait(60).status == "completed"
    assert len({line.key for line in site.effects(handle)}) == 1


@pytest.mark.parametrize(
    ("name", "args"), [("charge", STUCK | {"currency": "USD"}), ("book", {"order": "1"})]
)
def test_an_idempotent_call_keeps_its_recorded_key_and_arguments(deployed, name, args):
    site, handle = deployed[0], deployed[1][name]
    assert handle.wait(60).answer == "version 2"
    assert _arguments(site, handle) == [args, args]
    assert len({line.key for line in site.effects(handle)}) == 1


@pytest.mark.parametrize(("name", "amount"), [("approved", 5), ("edited", 4)])
def test_an_approval_does_not_cover_a_default_that_has_changed(deployed, name, amount):
    site, handle = deployed[0], deployed[1][name]
    now = {"amount": amount, "currency": "EUR"}
    assert (_the_wait(handle).args, _arguments(site, handle)) == (now, [])
    handle.approve()
    assert (handle.wait(60).status, _arguments(site, handle)) == ("completed", [now])


def test_a_repeat_is_noticed_although_the_signature_has_changed(deployed):
    site, handle = deployed[0], deployed[1]["repeat"]
    wait = _the_wait(handle)
    assert (wait.args["to"], "already made" in wait.reason) == ("al", True)
    assert [args["to"] for args in _arguments(site, handle)] == ["al", "bo"]


def test_a_repeat_is_noticed_although_the_first_call_was_resumed_under_the_new_signature(deployed):
    site, handle = deployed[0], deployed[1]["resumed"]
    assert _the_wait(handle).kind == "unknown_outcome"
    handle.approve()
    assert "already made" in _the_wait(handle).reason
    assert {line.step for line in site.effects(handle)} == {"first"}
