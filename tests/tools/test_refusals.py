"""Tools that refuse by value, and calls that a model makes twice, in whole goals."""

import hashlib
import json

import pytest
from pydantic import BaseModel
from redis import Redis

import goalq
from goalq.settings import Settings
from goalq.testing import ScriptedModel, call
from goalq.tools.errors import BadTool
from goalq_workers.testing import local_goalq
from tests.support.waiting import until
from tests.tools.calls import invoke

TASK = {"steps": [{"id": "mail", "task": "Write to Li"}]}
SEND, CLEAR = call("send", to="li"), call("clear")


def turns(*replies):
    return lambda request: replies[sum(message["role"] == "tool" for message in request.messages)]


def mailbox(**options):
    """Return the tools of a mailbox that is full, and the list of what it has sent."""
    full, sent = [True], []

    @goalq.tool(**options)
    def send(to: str) -> dict:
        if full:
            return {"status": False, "why": "收件箱已满"}
        sent.append(to)
        return {"status": True}

    @goalq.tool
    def clear() -> None:
        full.clear()

    return (send, clear), sent


def refused(result):
    return not result["status"]


def test_a_model_sees_a_refusal_and_calls_again():
    tools, sent = mailbox(failed=refused)
    with (
        ScriptedModel(planner=TASK, step=turns(SEND, CLEAR, SEND, "Sent.")) as model,
        local_goalq(*tools, model=model) as client,
    ):
        goal = client.submit("Write to Li").wait(timeout=30)
    assert (goal.status, sent) == ("completed", ["li"])
    assert "收件箱已满" in model.requests[2].messages[-1]["content"]


def test_a_replanner_sees_a_refusal_and_calls_again():
    tools, sent = mailbox(failed=refused)
    send = {"id": "send", "tool": "send", "args": {"to": "li"}}
    patch = {"steps": [{"id": "clear", "tool": "clear"}, send | {"depends_on": ["clear"]}]}
    with (
        ScriptedModel(planner={"steps": [send]}, replanner=patch, answer="Sent.") as model,
        local_goalq(*tools, model=model) as client,
    ):
        goal = client.submit("Write to Li").wait(timeout=30)
    assert (goal.status, sent) == ("completed", ["li"])
    assert "收件箱已满" in model.requests[1].messages[-1]["content"]


def test_a_rule_that_raises_leaves_the_result(caplog):
    subject = goalq.tool(lambda: {"id": 7}, name="pay", failed=refused)
    assert invoke(subject) == {"id": 7}
    assert "failed= of pay raised" in caplog.text


@pytest.mark.parametrize("failed", [True, lambda: True])
def test_a_bad_rule_is_refused(failed):
    with pytest.raises(BadTool, match="'failed' of tool 'pay'"):
        goalq.tool(lambda: None, name="pay", failed=failed)


def test_without_a_rule_a_repeat_after_another_write_goes_to_a_person():
    tools, sent = mailbox()
    script = turns(SEND, SEND, CLEAR, SEND, "Sent.")
    with ScriptedModel(planner=TASK, step=script) as model, local_goalq(*tools, model=model) as client:
        handle = client.submit("Write to Li")
        [entry] = until(lambda: handle.get().waiting, "the repeat to wait")
        assert (entry.kind, sent) == ("approval", [])
        handle.approve()
        assert (handle.wait(timeout=30).status, sent) == ("completed", ["li"])
    results = [message["content"] for message in model.requests[-1].messages if message["role"] == "tool"]
    assert ["already made" in result for result in results] == [False, True, False, False]
    assert '"status":true' in results[-1]


class Changes(BaseModel):
    owner: str | None = None
    due: str | None = None


def test_calls_that_set_different_fields_both_run():
    made = []

    @goalq.tool
    def update(changes: Changes) -> None:
        made.append(changes.model_dump(exclude_unset=True))

    script = turns(call("update", changes={"owner": None}), call("update", changes={"due": None}), "Done.")
    with ScriptedModel(planner=TASK, step=script) as model, local_goalq(update, model=model) as client:
        assert client.submit("Clear two fields").wait(timeout=30).status == "completed"
    assert made == [{"owner": None}, {"due": None}]


def test_a_goal_from_the_first_release_keeps_its_keys(redis_url):
    @goalq.tool(effect="idempotent")
    def update(changes: Changes) -> str:
        return goalq.current_call().idempotency_key

    plan = {"steps": [{"id": "a", "tool": "update", "args": {"changes": {"owner": "li"}}}]}
    with goalq.Client(settings=Settings(redis_url=redis_url)) as client, Redis.from_url(redis_url) as redis:
        handle = client.submit("Update", plan=plan)
        [key] = [
            key for key in redis.scan_iter(f"*{handle.id}*", _type="hash") if redis.hexists(key, "state")
        ]
        state = json.loads(redis.hget(key, "state"))
        del state["exact_arguments"]
        redis.hset(key, "state", json.dumps(state))
        with local_goalq(update, redis_url=redis_url):
            goal = handle.wait(timeout=30)
    hashed = f'["{goal.id}","update",{{"changes":{{"due":null,"owner":"li"}}}}]'
    assert goal.answer == hashlib.sha256(hashed.encode()).hexdigest()[:32]
