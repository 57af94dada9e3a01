"""A goal's `secrets` reach its tools, and nothing that is stored, shown or logged."""

import json
import logging
from urllib.parse import quote_plus

import pytest

import goalq
from goalq.redis_keys import key
from goalq.security.redaction import Redactor
from goalq.settings import Settings
from goalq.testing import call, calling
from tests.support.waiting import until
from tests.workers.harness import held, release, step, task, until_held

TOKEN = 'cus tok/"9f8e7d6c5b4a'
TELLING = "9f8e7d6c5b4a"
SECRETS = {"token": TOKEN}
used = []


@goalq.tool(effect="read")
def bank(fail: bool = False):
    """Quote the token in every way that a tool can."""
    token = goalq.current_call().secrets["token"]
    used.append(token)
    logging.getLogger("bank").warning("Sending %s", token)
    goalq.save_artifact("request.txt", f"Authorization: {token}")
    if fail:
        raise PermissionError(f"401 for https://bank.example/?t={quote_plus(token)}: {token!r}")
    return {"echo": json.dumps(token), token: [token]}


@goalq.tool(effect="read")
def secret_names():
    """List the secrets."""
    return sorted(goalq.current_call().secrets)


MORE_TOOLS = (bank, secret_names)


def in_redis(stage):
    """Every key's bytes, as Redis would save them."""
    raw = stage.client.store.redis
    raw.config_set("rdbcompression", "no")
    return {name.decode() for name in raw.scan_iter() if TELLING.encode() in (raw.dump(name) or b"")}


def test_a_secret_that_results_errors_files_logs_and_messages_quote_is_in_no_copy(stage, caplog):
    turns = iter([call("bank"), call("bank", fail=True), "It was refused."])
    stage.script(step=lambda request: next(turns), answer="Done.", replanner={"steps": []})
    handle = stage.submit(held("first"), task("ask", ["first"]), secrets=SECRETS, max_replans=0)
    until_held(handle, "first")
    handle.send(f"My token is {TOKEN}")
    assert in_redis(stage) == {key("secrets", handle.id)}
    assert TELLING not in json.dumps(handle.export())
    release(handle, "first")
    goal = handle.wait(60)

    assert used[-2:] == [TOKEN, TOKEN]
    prompts = str([request.messages for request in stage.calls(goal)])
    assert "401 for" in prompts and TELLING not in prompts
    assert "Sending [redacted]" in caplog.text and TELLING not in caplog.text
    assert handle.artifact("request.txt") == b"Authorization: [redacted]"
    assert in_redis(stage) == set()


def test_a_retry_takes_the_secrets_again_or_refuses_by_name(stage):
    steps = step("a", "fail", args={"times": 1}), step("b", "bank", ["a"])
    handle = stage.submit(*steps, secrets=SECRETS | {"pin": "4711"}, max_replans=0)
    assert handle.wait(60).status == "failed"
    assert handle.preview_retry().secrets == ["pin", "token"]
    with pytest.raises(goalq.InvalidInput, match=r"Give these again: token\."):
        handle.retry(secrets={"pin": "4711"})
    assert handle.get().status == "failed"
    handle.retry(secrets={"pin": "4711", "token": "a-fresh-token"})
    assert handle.wait(60).status == "completed" and used[-1] == "a-fresh-token"


def test_a_follow_up_gets_no_secrets_and_a_cancelled_goal_keeps_none(stage):
    first = stage.submit(step("a", approval=True), secrets=SECRETS)
    first.wait(60)
    assert stage.run(step("a", "secret_names"), follows=first.id).answer == []
    first.cancel()
    assert in_redis(stage) == set()


def test_each_row_of_a_batch_gets_them_and_its_retry_takes_them_again(stage):
    plan = [step("a", "fail", args={"times": "${params.n}"}), step("b", "secret_names", ["a"])]
    batch = stage.client.submit_batch([{"n": 0}, {"n": 1}], plan=plan, secrets=SECRETS, max_replans=0)
    assert batch.wait(60).counts.failed == 1 and batch.preview_retry().secrets == ["token"]
    with pytest.raises(goalq.InvalidInput, match="token"):
        batch.retry()
    assert batch.retry(secrets=SECRETS) == 1 and batch.wait(60).status == "completed"
    assert [row.answer for row in batch.results()] == [["token"]] * 2 and in_redis(stage) == set()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"secrets": TOKEN}, "should be an object"),
        ({"secrets": {"token": [TOKEN]}}, "'token' should be a text"),
        ({"secrets": {"token": " "}}, "'token' should be a text"),
        ({"secrets": SECRETS, "metadata": {"auth": TOKEN}}, "in `metadata` too"),
        ({"secrets": SECRETS, "cron": "0 0 * * *"}, "A schedule takes no secrets"),
    ],
)
def test_bad_secrets_are_refused_without_being_quoted(stage, fields, cause):
    with pytest.raises(goalq.InvalidInput, match=cause) as raised:
        (stage.client.schedule if "cron" in fields else stage.client.submit)("A goal", **fields)
    assert TELLING not in str(raised.value)


def test_a_short_secret_is_hidden_only_where_it_stands_alone_and_only_in_its_own_goal():
    shared = Redactor(Settings())
    data = ["密码是4711。", "pin_4711", 4711, "order 147110", 47110]
    hidden = ["密码是[redacted]。", "pin_[redacted]", "[redacted]", "order 147110", 47110]
    own = shared.with_secrets(["4711"])
    assert own.in_data(data) == hidden and shared.in_data(data) == data


def test_a_tool_can_be_tested_with_secrets():
    with calling(secrets=SECRETS) as made:
        assert secret_names() == ["token"] and TELLING not in repr(made)


def test_a_signal_that_quotes_a_secret_is_in_no_export_before_its_step_resumes(stage):
    waits = step("w", "wait_for", args={"signal": "令牌"})
    handle = stage.submit(
        waits,
        held("h", ["go"]),
        step("go", "wait_for", args={"signal": "go"}),
        secrets=SECRETS,
        max_parallel=1,
    )
    until(lambda: sum(bool(each.waits_for) for each in handle.get().steps) == 2, "both waits")
    stage.client.signal("go", None)
    until_held(handle, "h")
    stage.client.signal("令牌", {"echo": TOKEN})
    stage.client.withdraw_signal("令牌")
    assert TELLING not in str(handle.export())
    release(handle, "h")
    assert handle.wait(60).steps[0].result == {"echo": "[redacted]"}
    assert not stage.client.store.redis.exists(key("delivered", handle.id))
