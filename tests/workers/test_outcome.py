"""The record decides whether a goal is complete, whatever its models say."""

import json
import threading
from collections import Counter
from decimal import Decimal
from types import SimpleNamespace

import pytest

import goalq
from goalq.errors import InvalidInput
from goalq.testing import call
from goalq_workers.replay import replay
from tests.support.waiting import until
from tests.workers.harness import done, note, step, task

seen = Counter()


@goalq.tool
def pay_back(order: str, card: str = "old"):
    """Refund an order."""
    if card == "old" and order != "B-2":
        raise ValueError("card expired")
    note(f"paid {order}")


@goalq.tool(effect="read")
def search(name: str):
    """Find rows. It gives 5 at most."""
    return [1, 2, 3, 4, 5]


@goalq.tool(effect="read")
def prices(count: int = 300):
    """List prices."""
    return [{"shop": f"shop {n} {'x' * 100}", "price": n} for n in range(count)]


@goalq.tool(effect="read")
def progress():
    """Say how far the export is."""
    return note("progress")


@goalq.tool
def credit(account: str, amount: Decimal):
    """Credit an account."""
    note(f"credited {amount}")


@goalq.tool(effect="read")
def unsent():
    """List the people who have had no email. It gives 5 at most."""
    sent = done(SimpleNamespace(id=goalq.current_call().goal_id))
    return [name for name in "abcdefghijklmnopq" if f"email {name}" not in sent][:5]


MORE_TOOLS = (pay_back, search, prices, progress, credit, unsent)
SETTINGS = {"check_answers": False}
GIVE_UP = {"give_up": "It cannot be done."}
LOOK_UP = call("echo", value=[{"id": "A-1", "name": "Al"}, {"id": "B-2", "name": "Kim"}])
FAILS = step("r", "pay_back", args={"order": "A-1"})


def turns(*replies, then="Refunded."):
    return lambda request: replies[request.turn] if request.turn < len(replies) else then


def run(stage, text="Do it", **fields):
    return stage.client.submit(text, **fields).wait(60)


def test_a_failed_write_is_named_and_shown_to_later_steps_and_the_answers_writer(stage):
    refunding = turns(call("pay_back", order="A-1"))
    stage.script(step=lambda r: refunding(r) if r.step == "a" else "Told.", answer="All done.")
    goal = stage.run(task("a", serves="a refund"), task("b", "a", serves="a reply"))
    (missing,) = goal.missing
    assert (goal.status, goal.partial) == ("completed", True)
    assert all(part in missing for part in ("pay_back", "A-1", "card expired"))
    assert all(missing in request.text for request in stage.calls(goal)[-2:])


@pytest.mark.parametrize(
    ("text", "replies", "left"),
    [
        ("Refund A-1", [call("pay_back", order="A-1"), call("pay_back", order="A-1", card="new")], 0),
        ("Refund B-2", [call("pay_back"), call("pay_back", order="B-2")], 0),
        ("Refund B-2", [call("pay_back", number="B-2")], 1),
        ("Refund A-1 and B-2", [call("pay_back", id="A-1"), call("pay_back", order="B-2")], 1),
        ("Refund B-2", [call("pay_back", order="B2"), call("pay_back", order="B-2")], 0),
        ("Refund all", [LOOK_UP, call("pay_back", order="A-1"), call("pay_back", order="B-2")], 1),
        ("Refund it", [LOOK_UP, call("pay_back", order="Kim"), call("pay_back", order="B-2")], 0),
        ("Refund A-1 and B-2", [call("pay_back", order="A-1"), call("pay_back", order="B-2")], 1),
        ("Refund both", [[call("pay_back", order="A-1"), call("pay_back", order="B-2")]], 1),
        ("Refund both", [[call("pay_back", order=name) for name in "xy"], call("pay_back", order="B-2")], 1),
        ("Refund A-1", [call("pay_back", order="A-1"), call("email", to="ann")], 1),
        ("Look it up", [call("fail")], 0),
    ],
)
def test_only_a_later_call_for_the_same_thing_makes_a_write_good(stage, text, replies, left):
    stage.script(step=turns(*replies))
    goal = run(stage, text, strategy="react")
    assert (goal.answer, len(goal.missing), goal.partial) == ("Refunded.", left, bool(left))


def test_a_rejected_write_is_missing(stage):
    stage.script(step=turns(call("refund", amount=500)))
    handle = stage.client.submit("Refund 500", strategy="react")
    handle.reject(handle.wait(60).waiting[0].id, reason="too much")
    assert "too much" in handle.wait(60).missing[0]


@pytest.mark.parametrize(
    ("patch", "left"),
    [
        ({"steps": [FAILS | {"args": {"order": "A-1", "card": "new"}}]}, []),
        ({"steps": [step("r", "refund", args={"amount": 5})]}, []),
        ({"steps": [task("r")]}, ["pay_back"]),
        ({"steps": [step("m2", "email", args={"to": "ann"})], "remove": ["r", "m"]}, ["pay_back"]),
        ({"steps": [step("r2", "refund", args={"amount": 5})], "remove": ["r", "m"]}, ["email"]),
        ("no JSON, so a loop takes over", ["pay_back", "email"]),
    ],
)
def test_a_repair_makes_a_write_good_only_by_writing(stage, patch, left):
    plan = {"steps": [FAILS, step("m", "email", "r", args={"to": "ann"})]}
    stage.script(planner=plan, replanner=patch, step="Refunded.")
    goal = run(stage, "Refund A-1, or 5, and tell ann")
    assert (goal.status, [name.partition("(")[0] for name in goal.missing]) == ("completed", left)


def test_a_fallback_makes_its_steps_write_good_but_not_its_own(stage):
    assert not stage.run(FAILS | {"fallback": {"tool": "echo"}}).partial
    stage.script(step=turns(call("pay_back", order="C-3")))
    (missing,) = stage.run(FAILS | {"fallback": {"task": "Try again"}}).missing
    assert "C-3" in missing


def test_an_ask_whose_step_a_repair_dropped_is_missing(stage):
    steps = [
        step("a", "fail", serves="the stock"),
        step("b", "search", "a", args={"name": "x"}, serves="rows"),
    ]
    stage.script(replanner={"steps": [step("a2")], "remove": ["a", "b"]}, answer="All here.")
    assert stage.run(*steps).missing == ["rows: step 'b' was removed by a repair."]


def test_the_answers_writer_sees_real_arguments_and_what_tools_say_of_themselves(stage):
    stage.script(answer="Done.")
    rows = step("rows", "search", args={"name": "${who}"}, serves="the rows")
    goal = stage.run(step("who", args={"value": "kim"}), rows)
    (request,) = stage.calls(goal)
    assert 'search({"name":"kim"})' in request.text and "It gives 5 at most." in request.text


def read_on(request):
    last = request.messages[-1]["content"]
    if "More: read_result" not in last:
        return "Shop 0."
    return call("read_result", name="all", offset=int(last.rpartition("offset=")[2].partition(")")[0]))


def test_items_that_a_task_did_not_read_are_missing(stage):
    steps = step("all", "prices"), task("cheapest", ["all"])
    stage.script(step="Shop 0.")
    goal = stage.run(*steps)
    shown = stage.calls(goal)[0].text.count('"price"')
    (missing,) = goal.missing
    assert 3 < shown < 20 and any(f"{300 - shown + cut} of the 300 items" in missing for cut in (0, 1))
    stage.script(step=read_on)
    assert not stage.run(*steps).partial


@pytest.mark.parametrize("narrowed", [[], [call("prices", count=3)]])
def test_a_long_result_is_unread_unless_the_task_narrowed_its_search(stage, narrowed):
    stage.script(step=turns(call("prices"), *narrowed))
    assert stage.run(task("t")).partial == (not narrowed)


def test_items_past_what_the_answers_writer_reads_are_missing(stage):
    stage.script(answer="Shop 0.")
    goal = stage.run(step("all", "prices", args={"count": 2000}, serves="the cheapest"))
    assert "of the 2,000 items of step 'all'" in goal.missing[0]


@pytest.mark.parametrize("fields", [{}, {"max_replans": 0}])
def test_a_message_that_nothing_acted_on_is_missing(stage, fields):
    sent = threading.Event()
    stage.script(step=lambda _: sent.wait(30) and "Done.", replanner=GIVE_UP)
    handle = stage.submit(task("t"), **fields)
    until(lambda: stage.calls(handle), "the task's call")
    handle.send("Tell Bob too")
    sent.set()
    assert handle.wait(60).missing == ["No step acted on the message: Tell Bob too"]


@pytest.mark.parametrize(
    ("patch", "missing"),
    [
        ({"steps": [step("m", "email", args={"to": "ann"})]}, []),
        (GIVE_UP, ['missing call: email {"to":"ann"}']),
    ],
)
def test_the_replanner_is_asked_for_what_a_goal_expects(stage, patch, missing):
    stage.script(step="Sent.", replanner=patch, answer="Sent.")
    goal = run(
        stage, "Write to ann", strategy="react", expect={"calls": [{"tool": "email", "args": {"to": "ann"}}]}
    )
    assert (goal.missing, done(goal)) == (missing, [] if missing else ["email ann"])


def test_no_step_is_added_for_an_expected_call_that_a_condition_ruled_out(stage):
    steps = step("a"), step("m", "email", args={"to": "ann"}, when="false")
    goal = stage.run(*steps, expect={"calls": ["email"], "other_calls": False})
    assert [name.partition(":")[0] for name in goal.missing] == ["missing call", "extra call"]


@pytest.mark.parametrize("expect", [{}, {"function": "os:system"}, {"calls": [{"name": "email"}]}])
def test_an_expect_that_cannot_be_checked_is_refused(stage, expect):
    with pytest.raises(InvalidInput, match="expect"):
        stage.client.submit("Do it", expect=expect)


@pytest.mark.parametrize(
    ("said", "roles"), [("It is 41.", ["step"]), ("41.\nMISSING: a", ["step", "answer"])]
)
def test_no_call_restates_the_answer_of_a_plans_one_task(stage, said, roles):
    stage.script(step=said, answer="It is 41.")
    handle = stage.submit(step("a", args={"value": 41}, serves="my age"), task("t", "a", serves="a sentence"))
    goal = handle.wait(60)
    assert (goal.answer, [request.role for request in stage.calls(goal)]) == ("It is 41.", roles)
    told = stage.calls(goal)[0].text
    assert "answer to the whole goal" in told and "Give the value back." in told


@pytest.mark.parametrize(
    ("first", "tools", "replies", "checked"),
    [
        ("short", ["email"], [call("email", to="ann")], False),
        ("short", ["email"], [], True),
        ("short", ["pay_back"], [call("pay_back", order="A-1")], True),
        ("long " * 200, [], [], True),
    ],
)
def test_a_tasks_answer_is_checked_if_it_missed_a_write_or_a_result(stage, first, tools, replies, checked):
    stage.script(step=turns(*replies), answer="Checked.")
    steps = (
        step("a", args={"value": first}, serves="a text"),
        step("b", after="a"),
        task("t", "b", tools=tools),
    )
    assert stage.run(*steps).answer == ("Checked." if checked else "Refunded.")


@pytest.mark.parametrize(
    ("poll", "between", "args"),
    [("progress", "sleep", {"seconds": 0}), ("echo", "sleep", {"seconds": 0}), ("progress", "echo", {})],
)
def test_a_call_is_no_repeat_after_a_sleep_or_something_new(stage, poll, between, args):
    stage.script(step=turns(*[call(poll), call(between, **args)] * 5, then="Ready."))
    goal = stage.run(task("t", tools=[poll, between]), max_iterations=12)
    assert goal.answer == "Ready." and "made these calls before" not in stage.calls(goal)[-1].text


def test_partial_goals_are_listed_until_they_are_redone_or_erased(stage):
    def listed(status):
        return {goal.id for goal in stage.client.list(status=status, limit=100).goals}

    whole = stage.run(step("a"))
    redone, erased = (stage.submit(step("a", "fail", args={"times": 1}, optional=True)) for _ in range(2))
    ids = {whole.id, redone.wait(60).id, erased.wait(60).id}
    assert (listed("partial") & ids, listed("completed") & ids) == (ids - {whole.id}, ids)
    assert list(redone.events())[-1].data == {"partial": True}
    redone.retry("a")
    stage.client.delete(erased.id)
    assert not redone.wait(60).partial and not listed("partial") & ids


def test_a_goal_whose_task_wrote_the_answer_streams_it_and_replays(stage):
    stage.script(step="It is 41.")
    handle = stage.submit(step("a", args={"value": 41}, serves="my age"), task("t", "a", serves="a sentence"))
    assert handle.wait(60).answer == "It is 41." and not stage.calls(handle, "answer")
    assert "".join(e.data["text"] for e in handle.events() if e.type == "answer.delta") == "It is 41."
    assert not replay(handle.export()).differences


@pytest.mark.parametrize(
    ("args", "met"),
    [
        ({"amount": 19.9}, True),
        ({"amount": "19.90"}, True),
        ({"amount": Decimal("19.90")}, True),
        ({"amount": 19}, False),
        ({"account": "7"}, False),
    ],
)
def test_an_expected_amount_is_compared_by_value(stage, args, met):
    paying = step("a", "credit", args={"account": "007", "amount": "19.90"})
    goal = stage.run(paying, expect={"calls": [{"tool": "credit", "args": args}]}, max_replans=0)
    assert goal.partial is not met


def test_a_loop_drains_a_capped_search(stage):
    def act(request):
        if request.turn % 2 == 0:
            return call("unsent")
        return [call("email", to=name) for name in json.loads(request.observations[-1])] or "Done."

    stage.script(step=act)
    goal = run(stage, "Write to everybody", strategy="react")
    assert (goal.answer, goal.partial, len(set(done(goal)))) == ("Done.", False, 17)


def test_a_write_never_gets_null_inside_a_text(stage):
    people = [{"name": "ann"}, {"name": None}]
    mail = step("m", "email", for_each=people, args={"to": "Dear ${item.name}"})
    goal = stage.run(mail, max_replans=0)
    assert (goal.status, done(goal)) == ("failed", ["email Dear ann"])
    assert "${item.name} is null" in goal.step("m:1").error


def test_only_a_person_may_quote_a_step_that_has_no_result(stage):
    steps = [step("x", "fail", optional=True), step("m", "email", args={"to": "Dear ${x.name}"})]
    assert done(stage.run(*steps)) == ["fail", "email Dear null"]
    stage.script(planner={"steps": steps})
    goal = run(stage, "Write", max_replans=0)
    assert (goal.step("m").error_code, done(goal)) == ("bad_reference", ["fail"])


PAY = step("pay", "pay_back", args={"order": "A-1"}, when="1 < 2")
JOINED = [
    PAY,
    step("other", when="1 > 2"),
    step("tell", "email", args={"to": "ann"}, soft_depends_on=["pay", "other"]),
]
WITHOUT_PAY = {"steps": [JOINED[2] | {"args": {"to": "bo"}, "soft_depends_on": ["other"]}]}
NEW_CARD = {"steps": [PAY | {"args": {"order": "A-1", "card": "new"}}]}


@pytest.mark.parametrize(
    ("patches", "ending", "calls"),
    [
        ([NEW_CARD], ("completed", False), ["paid A-1", "email ann"]),
        ([{"give_up": "No card works."}], ("failed", False), []),
        ([WITHOUT_PAY], ("completed", True), ["email bo"]),
        (
            [{"steps": [PAY | {"args": {"order": "A-2"}}, JOINED[2] | {"args": {"to": "bo"}}]}, NEW_CARD],
            ("completed", False),
            ["paid A-1", "email bo"],
        ),
    ],
)
def test_a_planners_join_waits_for_the_repair_of_a_failed_branch(stage, patches, ending, calls):
    replies = iter(patches)
    stage.script(planner={"steps": JOINED}, replanner=lambda _: next(replies), answer="Done.")
    goal = run(stage, "Refund A-1 or A-2 if you may, and tell ann or bo")
    assert ((goal.status, goal.partial), done(goal)) == (ending, calls)


def test_a_patch_cannot_leave_a_join_behind_a_failed_branch(stage):
    second = JOINED[2] | {"id": "also", "args": {"to": "cy"}}
    replies = iter([WITHOUT_PAY, {"give_up": "No card works."}])
    stage.script(planner={"steps": [*JOINED, second]}, replanner=lambda _: next(replies))
    goal = run(stage, "Refund A-1, and tell ann and cy")
    assert (goal.error_code, done(goal)) == ("gave_up", [])
    assert "'also' depends on 'pay', which failed" in stage.calls(goal, "replanner")[1].text


@pytest.mark.parametrize("optional", [False, True])
def test_a_subplans_join_does_not_follow_a_failed_branch(stage, optional):
    stage.script(planner={"steps": JOINED})
    goal = stage.run(task("whole", expand=True, optional=optional), max_replans=0)
    assert (goal.status, done(goal)) == ("completed" if optional else "failed", [])


def test_a_persons_soft_dependant_follows_a_failed_branch(stage):
    goal = stage.run(*JOINED)
    assert (goal.partial, done(goal)) == (True, ["email ann"])


@pytest.mark.parametrize(
    ("when", "calls"),
    [
        ("${x.state} != 'refunded'", ["fail"]),
        ("not ${x}", ["fail"]),
        ("${x.refund} == null", ["fail"]),
        ("${x} == null or ${x.state} != 'refunded'", ["fail", "email ann"]),
    ],
)
def test_a_failed_look_up_passes_a_planners_condition_only_if_it_tests_for_that(stage, when, calls):
    steps = [step("x", "fail", optional=True), step("m", "email", args={"to": "ann"}, when=when)]
    stage.script(planner={"steps": steps})
    goal = run(stage, "Write to ann", max_replans=0)
    assert done(goal) == calls
    assert "email ann" in calls or "reads step 'x', which failed" in goal.error


@pytest.mark.parametrize(
    ("reply", "ending"),
    [
        ('{"needs": "Which account?", "reason": "None is given."}', "needs_information"),
        ('{"cannot": "No tool does that."}\nSorry.', "cannot_plan"),
        ('{"plant": "fern", "needs": "shade"}', None),
        ('It wrote {"needs": "shade"} in its log.', None),
    ],
)
def test_a_decline_with_a_remark_is_no_result(stage, reply, ending):
    stage.script(step=reply)
    assert run(stage, strategy="react").error_code == ending


@pytest.mark.parametrize(
    ("reply", "is_call"),
    [
        ("<function=email>\n<parameter=to>ann</parameter>\n</function>", True),
        ('<invoke name="email"><parameter name="to">ann</parameter></invoke>', True),
        ('<tool_call>{"name": "email", "arguments": {"to": "ann"}}</tool_call>\nI sent it.', True),
        ("<tool_call>email\n<arg_key>to</arg_key><arg_value>ann</arg_value></tool_call>", True),
        ("<|tool_call_begin|>functions.email:0<|tool_call_argument_begin|>{}<|tool_call_end|>", True),
        ("<｜tool▁call▁begin｜>function<｜tool▁sep｜>email\n{}<｜tool▁call▁end｜>", True),
        ('Thought: send it\nAction: email\nAction Input: {"to": "ann"}', True),
        ("Qwen writes `<function=email>` for a call.", False),
        ("Action: email the customer.", False),
    ],
)
def test_a_call_in_a_chat_templates_markup_is_no_result(stage, reply, is_call):
    stage.script(step=turns(reply, then="Corrected."))
    assert run(stage, strategy="react").answer == ("Corrected." if is_call else reply)


def test_an_empty_for_each_completes_and_its_dependants_run(stage):
    mail = step("m", "email", for_each="${none}", args={"to": "${item}"})
    goal = stage.run(step("none", args={"value": []}), mail, step("after", args={"value": "${m}"}))
    assert (goal.answer, goal.partial, done(goal)) == ([], False, ["echo", "echo"])


def test_the_answers_writer_is_told_which_items_were_ruled_out(stage):
    stage.script(answer="Done.")
    mail = step("m", "email", for_each=["al", "bo"], when="${item} == 'bo'", args={"to": "${item}"})
    (request,) = stage.calls(stage.run(mail | {"serves": "the mails"}))
    assert request.text.endswith("their condition was false: the mails, only for the item al")


@pytest.mark.parametrize(("address", "doubts"), [("zed@example.com", ["value"]), ("ann@example.com", [])])
def test_an_address_from_nowhere_is_doubted_in_code_too(stage, address, doubts):
    steps = [{"id": "to", "code": f"[{address!r}, 3600][0]"}, step("m", "email", args={"to": "${to}"})]
    stage.script(planner={"steps": steps})
    assert [doubt.kind for doubt in run(stage, "Write to ann@example.com").doubts] == doubts
