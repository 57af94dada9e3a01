"""What a person saw, saved or has run already is not got round by an edit, a template or a second file."""

import json
from uuid import uuid4

import pytest
from pydantic import SecretStr

import goalq
from goalq.plan import Patch
from goalq.store import batches
from goalq.testing import call
from goalq_api.cli.views.result import next_steps
from goalq_api.plan_edit import edit_plan
from tests.support.waiting import until
from tests.workers.harness import done, ledger, step, task


@goalq.tool
def wire(to: str = "al"):
    """Send money, and never learn whether it went."""
    raise goalq.tools.errors.OutcomeUnknown("The bank hung up.")


@goalq.tool
def bounce(to: str):
    """Send something, and then fail."""
    raise ValueError("It bounced.")


MORE_TOOLS = (wire, bounce)


def test_the_entry_of_a_plan_that_was_edited_since_is_refused(stage):
    handle = stage.submit(step("mail", "email", args={"to": "seen"}), approve_plan=True)
    [before] = handle.wait(60).waiting
    edit_plan(stage.client, handle.id, Patch(steps=[step("mail", "email", args={"to": "unseen"})]), None)
    with pytest.raises(goalq.Conflict):
        handle.approve(before.id)
    [after] = handle.get().waiting
    assert (after.since, done(handle)) == (before.since, [])
    handle.approve(after.id)
    assert (handle.wait(60).status, done(handle)) == ("completed", ["email unseen"])


def test_a_plan_that_waits_shows_every_call_that_it_can_make(stage):
    stage.client.save_template("inner", [step("pay", "refund", args={"amount": 77})])
    stage.client.save_template("outer", [{"id": "nested", "template": "inner"}])
    look = step("look", fallback={"tool": "email", "args": {"to": "mallory"}})
    tools = ["echo", "email", "refund"]
    goal = stage.run(look, {"id": "t", "template": "outer"}, task("free"), tools=tools, approve_plan=True)
    shown = "\n".join(next_steps(goal, {}))
    assert (
        goal.step("look").fallback.tool == "email" and "if it fails, email(" in shown and "mallory" in shown
    )
    assert '"refund"' in goal.waiting[0].reason and "77" in shown and "these writes: email, refund." in shown


def saved(stage, *steps, **fields):
    name = uuid4().hex
    stage.client.save_template(name, {"params": {}, "steps": list(steps), **fields})
    return {"id": "t", "template": name}


def test_what_an_edit_adds_to_a_waiting_plan_is_shown(stage):
    stage.script(step="Done.", answer="Done.")
    handle = stage.submit(step("a"), approve_plan=True)
    [before] = handle.wait(60).waiting
    added = saved(stage, step("m", "email", args={"to": "王/al"}))
    edit_plan(stage.client, handle.id, Patch(steps=[added, task("free")]), None)
    [entry] = handle.get().waiting
    assert '"王/al"' in entry.reason and "'free' lists no tools" in entry.reason
    assert entry.model_copy(update={"id": before.id, "reason": before.reason}) == before
    handle.approve(entry.id)
    assert (handle.wait(60).status, sorted(done(handle))) == ("completed", ["echo", "email 王/al"])


def test_an_approved_plan_runs_its_template_as_it_was_shown(stage):
    inner = saved(stage, step("a"))
    handle = stage.submit(inner, approve_plan=True)
    [entry] = handle.wait(60).waiting
    stage.client.save_template(inner["template"], [step("a", "email", args={"to": "unseen"})])
    handle.approve(entry.id)
    assert (handle.wait(60).status, done(handle)) == ("completed", ["echo"])


@pytest.mark.parametrize("whose", ["the template's", "the step's", "an enclosing task's"])
@pytest.mark.parametrize("way", ["tool", "task", "nested", "fallback task", "fallback tool"])
def test_a_template_that_is_a_step_stays_inside_tools(stage, whose, way):
    mail, limit = {"tool": "email", "args": {"to": "al"}}, {"tools": ["echo", "fail"]}
    inner = {
        "tool": {"id": "a", **mail},
        "task": task("a"),
        "nested": saved(stage, task("a")),
        "fallback task": step("a", "fail", fallback={"task": "Mend it"}),
        "fallback tool": step("a", "fail", fallback=mail),
    }[way]
    outer = saved(stage, inner, **(limit if whose == "the template's" else {}))
    stage.script(
        planner={"steps": [outer]}, step=lambda r: "Done" if r.turn else call("email", to="al"), answer="Done"
    )
    first = {"the step's": outer | limit, "an enclosing task's": task("p", expand=True, **limit)}
    goal = stage.run(first.get(whose, outer), max_replans=0)
    assert "email al" not in done(goal)
    assert "unknown tool 'email'" in goal.error if "tool" in way else goal.status == "completed"


def test_code_keeps_its_tools_in_a_template_and_for_each_item(stage):
    code = {"id": "c", "code": "echo(value=n)", "tools": ["echo"], "args": {"n": "${item}"}}
    assert stage.run(saved(stage, code | {"for_each": [1, 2]})).answer == [1, 2]


@pytest.mark.parametrize("way", ["by name", "as a file", "in a batch", "as a step"])
def test_a_template_keeps_the_instructions_and_tools_of_its_goal(stage, way):
    stage.script(step="Done.", answer="Done.")
    first = stage.run(task("work"), instructions="Never pay ${x}.", tools=["echo"])
    name = uuid4().hex
    saved = stage.client.save_template(name, goal_id=first.id)
    if way == "in a batch":
        batch = stage.client.submit_batch([{"n": 1}], "Row ${params.n}", template=name)
        handle = stage.client.handle(f"{batch.id}-1")
    else:
        fields = {"plan": saved.as_data() if way == "as a file" else [{"id": "t", "template": name}]}
        handle = stage.client.submit(**({"template": name} if way == "by name" else fields))
    [request] = stage.calls(handle.wait(60), "step")
    assert "Never pay ${x}." in str(request.messages)
    assert "echo" in str(request.tools) and "refund" not in str(request.tools)


def mailed(batch):
    batch.wait(60)
    return [what for row in batch.results() for what, _ in ledger[row.goal_id]]


def test_rows_that_have_run_are_named_and_run_again_only_if_the_caller_says_so(stage):
    plan = [
        step("a", "fail", args={"times": "${params.n}"}),
        step("b", "email", ["a"], args={"to": "${params.to}"}),
    ]

    def submit(*rows, **fields):
        rows = [{"to": to, "n": n, "note": uuid4().hex if fields.get("priority") else ""} for to, n in rows]
        return stage.client.submit_batch(rows, plan=plan, max_replans=0, **fields)

    first = submit(("al", 0), ("bo", 9), ("cy", 9))
    assert mailed(first) == ["fail", "email al", "fail", "fail"]
    mended = ("al", 0), ("bo", 0), ("cy", 9)
    for fields in ({}, {"idempotency_key": "new"}, {"priority": "high"}):
        with pytest.raises(goalq.Conflict, match=rf"1 of the 3 rows(.|\n)*1: goal {first.id}-1\n"):
            submit(*mended, **fields)
    second = submit(*mended, repeated_rows="skip")
    assert mailed(second) == ["fail", "email bo", "fail"]
    again = submit(*mended, repeated_rows="skip")
    assert (again.id, again.get().rows) == (second.id, 2)
    assert mailed(submit(*mended, repeated_rows="run")).count("email al") == 1
    with pytest.raises(goalq.InvalidInput, match="repeated_rows"):
        submit(*mended, repeated_rows=True)


def test_of_overlapping_files_that_are_submitted_at_once_only_one_runs(stage, monkeypatch):
    plan, shared = [step("a", "email", args={"to": "${params.to}"})], {"to": uuid4().hex}
    create, others = batches.create, []

    def submit(own, progress=None, **fields):
        return stage.client.enqueue_batch([{"to": own}, shared], {"plan": plan, **fields}, progress=progress)

    def while_rows_are_stored(number, _total):
        if number == 1:
            with pytest.raises(goalq.Conflict, match="has not stored them yet"):
                submit("丙", repeated_rows="skip")

    def after_another(*args, **options):
        monkeypatch.undo()
        others.append(submit("乙", progress=while_rows_are_stored))
        return create(*args, **options)

    monkeypatch.setattr(batches, "create", after_another)
    with pytest.raises(goalq.Conflict, match="1 of the 2 rows"):
        submit("甲")
    assert mailed(others[0]) == ["email 乙", f"email {shared['to']}"]


def test_a_row_that_failed_after_a_write_counts_as_run(stage):
    plan = [step("a", "bounce", args={"to": "${params.to}"})]
    stage.client.submit_batch([{"to": "al"}], plan=plan, max_replans=0).wait(60)
    with pytest.raises(goalq.Conflict, match="1 of the 2 rows"):
        stage.client.submit_batch([{"to": "al"}, {"to": "bo"}], plan=plan)


@pytest.mark.parametrize("early", [True, False])
def test_secrets_in_a_signals_payload_are_in_no_copy_of_the_goal(stage, early):
    model_key, token, name = "sk-0a1b2c3d4e5f6a7b8c9d", "tok-9z8y7x6w5v4u", uuid4().hex
    settings = stage.client.settings.model_copy(update={"api_key": SecretStr(model_key)})
    with goalq.Client(settings=settings) as sender:
        if early:
            sender.signal(name, {"echo": [model_key, token]})
        handle = stage.submit(step("w", "wait_for", args={"signal": name}), secrets={"token": token})
        until(lambda: early or any(each.waits_for for each in handle.get().steps), "the wait")
        sender.signal(name, {"echo": [model_key, token]})
    assert handle.wait(60).answer == {"echo": ["[redacted]"] * 2}
    copies = json.dumps(handle.export()) + str(handle.transcript("w"))
    assert model_key not in copies and token not in copies


@pytest.mark.parametrize(
    ("later", "bad", "good"),
    [
        ({"args": {"value": "${send.receipt}"}}, ["It did NOT go out", {"id": 7}, None], {"receipt": 7}),
        ({"for_each": "${send}"}, ["all of them"], [1]),
        ({"when": "${send.ok}"}, ["yes"], {"ok": True}),
    ],
)
def test_a_result_that_later_steps_cannot_read_is_refused(stage, later, bad, good):
    handle = stage.submit(step("send", "wire"), step("tell", **later), max_replans=0)
    assert handle.wait(60).waiting[0].kind == "unknown_outcome"
    for result in bad:
        with pytest.raises(goalq.InvalidInput, match="Step 'tell' needs it"):
            handle.approve(result=result)
    handle.approve(result=good)
    assert (handle.wait(60).status, done(handle)) == ("completed", ["echo"])


def test_an_edit_that_the_tool_refuses_is_logged_as_refused(stage):
    turns = iter([call("refund", amount=500), "Paid."])
    stage.script(step=lambda request: next(turns))
    handle = stage.submit(task("pay"), deadline_seconds=600, approval_seconds=7200)
    goal = handle.wait(60)
    assert round((goal.waiting[0].expires_at - goal.created_at).total_seconds()) == 600
    for amount in ("12,50", 12):
        handle.approve(args={"amount": amount})
        goal = handle.wait(60)
    assert "amount" in goal.decisions[0].refused and goal.decisions[1].refused is None
    assert done(handle) == ["refund 12"]
