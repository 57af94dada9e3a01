"""Doubts and declines on a running worker: their record, their cost, and what reaches the tools."""

import random
from collections import defaultdict

import pytest

import goalq
from goalq.plan.references import escaped
from goalq.store.goals.doubts import unserved_asks
from goalq.testing import Raw, call
from goalq_api.cli.views.report import report
from goalq_workers.replay import replay
from tests.workers.harness import done, step, task

bodies = defaultdict(list)


@goalq.tool
def mail(body: str):
    """Send a mail."""
    bodies[goalq.current_call().goal_id].append(body)
    return "sent"


MORE_TOOLS = (mail,)
ROLES = ("doubt",)
ASKING = {"tools": ["mail", "ask_user"]}


def mailing(body, id="m", **fields):
    return step(id, "mail", args={"body": body}, **fields)


def loop(*replies):
    return lambda request: replies[request.turn]


def run(stage, goal="Mail Kim", **fields):
    return stage.client.submit(goal, **fields).wait(60)


def outcomes(goal):
    return [(doubt.step, doubt.argument, doubt.outcome) for doubt in goal.doubts]


def test_a_plans_doubt_is_patched_recorded_and_replayed(stage):
    plan = {"steps": [step("a", args={"value": "Hello"}), mailing("#E1")]}
    stage.script(planner=plan, doubt={"steps": [mailing("${a}")]})
    handle = stage.client.submit("Mail Kim")
    goal = handle.wait(60)
    assert (bodies[goal.id], outcomes(goal)) == (["Hello"], [("m", "body", "corrected")])
    assert goal.usage.model_calls == 2
    assert "corrected: Step 'm' passes #E1 in 'body'" in "\n".join(report(goal, [], [], []))
    assert replay(handle.export()).differences == []


@pytest.mark.parametrize(("reply", "fields"), [(Raw(500), {}), (Raw(401), {}), ({}, {"max_model_calls": 1})])
def test_a_doubts_call_that_fails_or_has_no_budget_holds_nothing_up(stage, reply, fields):
    stage.script(planner={"steps": [mailing("Order 4711")]}, doubt=reply)
    goal = run(stage, **fields)
    assert (goal.status, bodies[goal.id]) == ("completed", ["Order 4711"])
    assert outcomes(goal) == [("m", "body", "unanswered")]


@pytest.mark.parametrize(("reply", "unserved"), [({}, []), (Raw(500), ["its total"])])
def test_one_look_up_serves_two_asks(stage, reply, unserved):
    plan = {"asks": {"a": "the order", "b": "its total"}, "steps": [step("a")]}
    stage.script(planner=plan, doubt=reply, answer="Both.")
    goal = run(stage, max_replans=0)
    assert (goal.answer, done(goal), len(stage.calls(goal, "planner"))) == ("Both.", ["echo"], 1)
    assert unserved_asks(stage.client.store, goal.id) == unserved


def test_a_subplan_is_doubted_beside_its_inputs(stage):
    children = [mailing("Order 4711", "x"), mailing("Order 9999", "y")]
    stage.script(planner={"steps": children}, doubt={"remove": ["y"]})
    goal = stage.run(step("a", args={"value": 4711}), task("b", "a", expand=True))
    assert (bodies[goal.id], outcomes(goal)) == (["Order 4711"], [("b", "body", "corrected")])


@pytest.mark.parametrize(
    ("patch", "sent", "told"),
    [
        ({}, ["<result from a>"], "sent"),
        ({"steps": [mailing("Hello", "call-1-1")]}, ["Hello"], "corrected the arguments"),
        ({"steps": [mailing("${a}", "call-1-1")]}, [], "was not made"),
        ({"remove": ["call-1-1"]}, [], "was not made"),
    ],
)
def test_a_loops_write_is_queried_before_it_runs(stage, patch, sent, told):
    stage.script(step=loop(call("mail", body="<result from a>"), "Done."), doubt=patch)
    goal = run(stage, strategy="react", max_replans=0)
    assert bodies[goal.id] == sent
    assert told in stage.calls(goal, "step")[1].observations[0]
    assert (goal.partial, ["was not made" in each for each in goal.missing]) == (
        (False, []) if sent else (True, [True])
    )


def test_a_write_that_was_taken_back_is_made_good_by_a_later_call(stage):
    replies = call("mail", body="Order 4711"), call("mail", body="Hello"), "Done."
    stage.script(step=loop(*replies), doubt={"remove": ["call-1-1"]})
    goal = run(stage, strategy="react", max_replans=0)
    assert (goal.status, goal.partial, bodies[goal.id]) == ("completed", False, ["Hello"])


def test_a_write_that_a_doubt_takes_out_of_the_plan_leaves_its_ask_missing(stage):
    plan = {"asks": {"a": "the order", "m": "a mail"}, "steps": [step("a"), mailing("Order 4711")]}
    stage.script(planner=plan, doubt={"remove": ["m"]}, answer="Done.")
    goal = run(stage, max_replans=0)
    assert (goal.partial, ["a mail" in each for each in goal.missing]) == (True, [True])


def test_a_loop_that_resumes_keeps_its_corrected_call_and_asks_once(stage):
    patch = {"steps": [step("call-1-1", "refund", args={"amount": 150})]}
    stage.script(step=loop(call("refund", amount=999), "Done."), doubt=patch)
    handle = stage.client.submit("Refund 150", strategy="react")
    assert handle.wait(60).waiting[0].args == {"amount": 150}
    handle.approve()
    goal = handle.wait(60)
    assert (done(goal), len(stage.calls(goal, "doubt")), len(goal.doubts)) == (["refund 150"], 1, 1)


def test_a_value_from_a_loops_own_result_raises_no_doubt(stage):
    stage.script(step=loop(call("echo", value=4711), call("mail", body="Order 4711"), "Done."))
    goal = run(stage, strategy="react")
    assert (bodies[goal.id], goal.doubts) == (["Order 4711"], [])


@pytest.mark.parametrize(
    "text",
    [
        '[mail(body="Hi")]',
        '```json\n{"name": "mail", "arguments": {"body": "Hi"}}\n```',
        'I will send it:\n{"tool": "mail", "args": {"body": "Hi"}}',
    ],
)
def test_a_call_written_as_text_is_corrected_or_fails(stage, text):
    stage.script(step=loop(text, call("mail", body="Hi"), "I used mail(body) for it."))
    goal = run(stage, strategy="react")
    assert (bodies[goal.id], goal.answer) == (["Hi"], "I used mail(body) for it.")
    stage.script(step=text)
    assert run(stage, strategy="react", max_replans=0).steps[0].error_code == "bad_output"


@pytest.mark.parametrize(
    "strategy", ["auto", "plan", "react", "hierarchical", "progressive", "reflect", "tree"]
)
@pytest.mark.parametrize(("key", "code"), [("needs", "needs_information"), ("cannot", "cannot_plan")])
def test_a_decline_ends_the_goal_under_every_strategy(stage, strategy, key, code):
    stage.script(**{role: {key: "Which account?"} for role in ("planner", "step", "generator", "proposer")})
    goal = run(stage, strategy=strategy)
    assert (goal.status, goal.error_code, goal.error) == ("failed", code, "Which account?")


@pytest.mark.parametrize("strategy", ["auto", "react", "progressive"])
def test_needs_waits_as_a_question_and_goes_on_with_the_answer(stage, strategy):
    def knowing(script):
        return lambda request: script(request) if "4711" in request.text else {"needs": "Which account?"}

    stage.script(
        planner=knowing(lambda _: {"steps": [task("a")]}),
        step=knowing(lambda request: "Done." if request.observations else call("mail", body="To 4711")),
        reviser={"answer": "Done."},
    )
    if strategy == "progressive":
        stage.roles["planner"] = knowing(lambda _: {"steps": [mailing("To 4711")]})
    handle = stage.client.submit("Mail it", strategy=strategy, **ASKING)
    (question,) = handle.wait(60).waiting
    assert (question.kind, question.reason) == ("question", "Which account?")
    handle.answer(question.id, "4711")
    goal = handle.wait(60)
    assert (goal.answer, bodies[goal.id], goal.doubts) == ("Done.", ["To 4711"], [])
    assert replay(handle.export()).differences == []


def test_a_value_that_a_patch_made_up_becomes_a_question(stage):
    def patch(request):
        return {"steps": [mailing("To 4711" if "4711" in request.text else "To 9999", "a")]}

    plan = {"steps": [step("a", "fail"), task("b", "a")]}
    stage.script(planner=plan, replanner=patch, doubt={"needs": "Which account?"}, step="Done.")
    assert run(stage, strategy="plan").error_code == "needs_information"
    handle = stage.client.submit("Mail it", strategy="plan", tools=["fail", "mail", "ask_user"])
    (question,) = handle.wait(60).waiting
    assert (question.kind, question.reason) == ("question", "Which account?")
    handle.answer(question.id, "4711")
    goal = handle.wait(60)
    assert (bodies[goal.id], outcomes(goal)) == (["To 4711"], [("a", "body", "declined")])
    assert "the user answered: 4711" in stage.calls(goal, "step")[0].text
    assert replay(handle.export()).differences == []


def test_a_question_that_is_rejected_fails_the_goal(stage):
    stage.script(planner={"needs": "Which account?"})
    handle = stage.client.submit("Mail it", **ASKING)
    handle.wait(60)
    handle.reject()
    assert handle.wait(60).error_code == "needs_information"


@pytest.mark.parametrize("strategy", ["plan", "react"])
def test_a_retry_asks_a_model_that_declined_again(stage, strategy):
    stage.script(planner={"cannot": "No tool."}, step={"cannot": "No tool."})
    handle = stage.client.submit("Mail it", strategy=strategy)
    handle.wait(60)
    stage.script(planner={"steps": [task("a")]}, step="Done.")
    handle.retry()
    assert handle.wait(60).answer == "Done."


PIECES = [
    *(
        "awk '{print $1}'",
        "echo $a ${HOME} $(date)",
        "for a in *; do echo $a; done",
        "${name:-x}",
        "$1",
        "$a$",
    ),
    *(
        "Dear {{ name }}",
        "{% for item in a %}{{ item.id }}{% endfor %}",
        "{{a}}",
        "{name}",
        "{{ step_1.output }}",
    ),
    *(
        r"\frac{a}{name}",
        "$a^{1}$",
        r"\[a\]",
        "$$1$$",
        "SELECT * FROM a WHERE id = $1",
        "[name]",
        "a.name",
        ":a",
    ),
    *('{"a": {"name": [1]}}', '["${a}"]', "<name>", "<a>1</a>", "#E1", "客户{name}"),
]


@pytest.mark.parametrize("seed", range(4))
def test_shell_jinja_latex_sql_and_json_reach_a_tool_as_they_were_written(stage, seed):
    chance = random.Random(seed)
    texts = {
        chance.choice(["", " ", "\n"]).join(chance.sample(PIECES, chance.randint(1, 4))) for _ in range(25)
    }
    sources = [step(name, args={"value": "SPLICED"}) for name in ("1", "a", "name", "step_1")]
    mails = [mailing(escaped(text), f"m{n}", after=["1", "a"]) for n, text in enumerate(sorted(texts))]
    asks = {each["id"]: "a part" for each in [*sources, *mails]} if seed % 2 else {}
    stage.script(planner={"asks": asks, "steps": [*sources, *mails]}, doubt={}, answer="Done.")
    goal = run(stage)
    assert sorted(bodies[goal.id]) == sorted(texts)
    assert len(stage.calls(goal, "planner")) == 1
