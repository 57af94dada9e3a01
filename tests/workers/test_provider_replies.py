"""What a goal does with a provider's unusual replies."""

import pytest

from goalq.testing import Raw, ScriptedModel, call
from goalq_workers.testing import local_goalq
from tests.model.test_responses_stream import said
from tests.model.wire import refusal
from tests.workers.harness import echo


def script(request):
    if "Blocked" in request.text:
        return refusal("Stopped by safety systems.", 403, code="misalignment_policy_violation")
    if request.turn < 3:
        return Raw(body={"output": [said("I will refund it.", phase="commentary")]})
    return request.observations[0] if request.observations else call("echo", value="Refunded")


@pytest.fixture(scope="module")
def stage():
    tables = {"models": {"m": {"api": "responses", "fallback": "other"}}}
    with ScriptedModel(script) as model, local_goalq(echo, model=model, tables=tables) as client:
        yield model, lambda goal: client.submit(goal, plan=[{"id": "a", "task": goal}], model="m").wait(60)


def test_a_step_goes_on_after_commentary(stage):
    assert stage[1]("Refund it").answer == "Refunded"


def test_a_policy_violation_stops_the_goal_after_one_call(stage):
    model, run = stage
    goal = run("Blocked")
    assert (goal.status, goal.error_code) == ("failed", "policy_violation")
    assert sum(request.goal_id == goal.id for request in model.requests) == 1
