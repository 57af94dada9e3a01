import pytest

import goalq
from goalq_api.cli.views import formatting
from tests.support.waiting import until
from tests.workers.harness import done, gates, note, release, statuses, step, task, until_held


@goalq.tool(effect="read")
def look_up(n: int, every: int = 30) -> int:
    """Fails for each multiple of `every`."""
    note("look_up")
    if n % every == 0:
        raise LookupError("no such company")
    return -n


@goalq.tool(effect="read")
def is_text(result: str) -> bool | str:
    """Check one item's result."""
    return result != "bad" or "It is bad."


MORE_TOOLS = (look_up, is_text)
ROLES = ("doubt",)


def listed(*items):
    return step("list", args={"value": list(items)})


def each(tool="look_up", args=None, **fields):
    return step("each", tool, args=args or {"n": "${item}"}, for_each="${list}", **fields)


def test_ten_failures_in_300_cost_no_replan_and_keep_their_places(stage):
    goal = stage.run(listed(*range(300)), each(min_success=290))
    assert goal.answer == [-n if n % 30 else None for n in range(300)]
    assert (goal.partial, goal.replans, stage.calls(goal), len(done(goal, "look_up"))) == (True, 0, [], 300)
    assert "no such company" in goal.step("each:270").error


def test_items_are_passed_as_they_are_and_never_read_as_references(stage):
    items = ["${list}", {"名": "茶"}, 2**70, None]
    stage.script(step=lambda request: items)
    goal = stage.run(task("list"), each("echo", {"value": "${item}"}))
    assert (goal.answer, len(stage.calls(goal))) == (items, 1)


def test_a_task_sees_its_own_item_and_not_the_list(stage):
    stage.script(step=lambda request: " ".join(name for name in ("Ann", "Bob") if name in request.text))
    greet = {"id": "each", "task": "Greet ${item.name}", "for_each": "${list}"}
    assert stage.run(listed({"name": "Ann"}, {"name": "Bob"}), greet).answer == ["Ann", "Bob"]


def test_an_empty_list_gives_an_empty_result(stage):
    assert stage.run(listed(), each()).answer == []


@pytest.mark.parametrize(
    ("value", "code"), [("see [1]", "not_a_list"), ([1], "too_few_items"), ([1] * 5000, "limit_exceeded")]
)
def test_a_list_that_will_not_do_fails_before_any_item_runs(stage, value, code):
    goal = stage.run(step("list", args={"value": value}), each(min_success=2), max_replans=0)
    assert (goal.step("each").error_code, done(goal, "look_up")) == (code, [])


@pytest.mark.parametrize("name", ["each", "again"])
def test_a_repair_runs_only_the_failed_items(stage, name):
    anew = {**each("echo", {"value": "${item}"}), "id": name}
    stage.script(replanner={"steps": [anew], "remove": ["each"] if name == "again" else []})
    goal = stage.run(listed(*range(1, 41)), each())
    assert (goal.answer, goal.partial) == ([-n if n % 30 else n for n in range(1, 41)], False)
    assert (len(done(goal, "look_up")), done(goal, "echo")) == (40, ["list", "each:29"])
    (request,) = stage.calls(goal)
    assert "30: LookupError: no such company" in request.text
    assert '"for_each":"${list}"' in request.text
    assert "each:1" not in request.text
    assert "min_success" in str(request.body["response_format"])


def test_a_repair_can_settle_for_fewer(stage):
    stage.script(replanner={"steps": [each(min_success=1)]})
    assert stage.run(listed(1, 30), each()).answer == [-1, None]


def test_retry_runs_only_the_failed_items(stage):
    handle = stage.submit(listed(0, 1), each("fail", {"times": "${item}"}), max_replans=0)
    assert handle.wait(60).step("each").error_code == "items_failed"
    handle.retry()
    goal = handle.wait(60)
    assert (goal.answer, goal.partial) == (["recovered"] * 2, False)
    assert sorted(done(goal, "fail")) == ["each:0", "each:1", "each:1"]


def test_retries_and_checks_are_for_each_item(stage):
    stage.script(
        step=lambda r: "bad" if r.step == "each:1" and "Try" not in r.text else "ok", reflector="Try."
    )
    goal = stage.run(listed(0, 1), task("each", for_each="${list}", verify="is_text"))
    assert (goal.answer, [s.attempts for s in goal.steps]) == (["ok", "ok"], [1, 1, 1, 2])
    goal = stage.run(listed(1, 9), each("fail", {"times": "${item}"}, retries=1), max_replans=0)
    assert [s.attempts for s in goal.steps] == [1, 1, 2, 2]


@pytest.mark.parametrize("min_success", [None, 1])
def test_a_fallback_is_for_each_item(stage, min_success):
    fallback = {"tool": "echo", "args": {"value": "${item}"}}
    goal = stage.run(listed(1, 30, 60), each(fallback=fallback, min_success=min_success))
    assert (goal.answer, goal.partial, stage.calls(goal)) == ([-1, 30, 60], False, [])


def test_an_item_whose_fallback_fails_too_is_a_failed_item(stage):
    goal = stage.run(listed(1, 30), each(fallback={"tool": "fail"}, min_success=1))
    assert (goal.answer, goal.partial, done(goal, "fail")) == ([-1, None], True, ["each:1"])


def test_each_item_is_approved_by_itself(stage):
    handle = stage.submit(
        listed("ann", "bob"), each("email", {"to": "${item}"}, approval=True, min_success=1)
    )
    assert sorted(wait.args["to"] for wait in handle.wait(60).waiting) == ["ann", "bob"]
    handle.approve("each:0")
    handle.reject("each:1")
    assert (handle.wait(60).answer, done(handle)) == (["sent to ann", None], ["echo", "email ann"])


def test_a_replan_that_restates_the_step_leaves_its_items_alone(stage):
    holding = each("hold", {"gate": "${item}"})
    stage.script(replanner={"steps": [holding, step("x")]})
    failing = step("x", "hold", args={"gate": "x", "then_fail": True})
    handle = stage.submit(listed("a", "b"), holding, failing)
    until_held(handle, "each:0", "each:1")
    release(handle, "x")
    until(lambda: "x" in done(handle, "echo"))
    for gate in "ab":
        gates[handle.id, gate].set()
    assert handle.wait(60).answer == {"each": ["a", "b"], "x": None}
    assert sorted(done(handle, "hold")) == ["each:0", "each:1", "x"]


def test_a_replan_that_removes_the_step_removes_its_items(stage):
    stage.script(replanner={"steps": [step("x")], "remove": ["each"]})
    failing = step("x", "hold", args={"gate": "x", "then_fail": True})
    handle = stage.submit(listed("ann", "bob"), each("email", {"to": "${item}"}, approval=True), failing)
    until(lambda: len(handle.get().waiting) == 2)
    release(handle, "x")
    goal = handle.wait(60)
    assert (goal.status, statuses(goal)["each:0"], statuses(goal)["each:1"]) == (
        "completed",
        "skipped",
        "skipped",
    )


def over(items, tool="look_up", args=None, **fields):
    return step("each", tool, args=args or {"n": "${item}"}, for_each=items, **fields)


def test_a_list_can_be_written_out_and_can_hold_references(stage):
    goal = stage.run(step("x", args={"value": 7}), over([1, "${x}", 30], min_success=2))
    assert (goal.answer, goal.partial, stage.calls(goal)) == ([-1, -7, None], True, [])


def test_a_later_task_is_told_the_items_of_a_written_list(stage):
    stage.script(step="done")
    goal = stage.run(over(list(range(101, 120))), task("sum", ["each"]))
    assert all(f'{{"item":{n},"result":-{n}}}' in stage.calls(goal)[0].text for n in range(101, 120))


@pytest.mark.parametrize(("name", "removed"), [("each", []), ("again", ["each"])])
def test_a_repaired_list_runs_only_its_new_items(stage, name, removed):
    stage.script(replanner={"steps": [over([1, 31, 2]) | {"id": name}], "remove": removed})
    goal = stage.run(over([1, 30, 2]))
    assert (goal.answer, goal.replans, len(done(goal, "look_up"))) == ([-1, -31, -2], 1, 4)


def test_an_item_that_does_not_fit_its_tool_is_found_before_any_has_an_effect(stage):
    goal = stage.run(over(["al", [5], "bo"], "email", {"to": "${item}"}))
    assert (goal.error_code, done(goal)) == ("invalid_plan", [])
    assert "do not fit 'email'" in goal.error


def test_whoever_approves_a_plan_sees_its_written_lists(stage):
    goal = stage.run(over(["al", "bo"], "email", {"to": "${item}"}), approve_plan=True)
    assert formatting.work(goal.step("each"), None) == 'email(to="${item}") for each of ["al","bo"]'


def test_a_planner_that_puts_its_reference_in_brackets_is_asked_what_it_means(stage):
    stage.script(planner={"steps": [listed(1, 2), over(["${list}"])]}, doubt={"steps": [over("${list}")]})
    goal = stage.client.submit("Look them up").wait(60)
    assert goal.answer == [-1, -2]
    assert [(doubt.kind, doubt.outcome) for doubt in goal.doubts] == [("reference", "corrected")]


def test_a_for_each_of_the_wrong_type_is_one_fault(stage):
    with pytest.raises(goalq.InvalidPlan) as refused:
        stage.submit(step("a", for_each=5))
    [fault] = refused.value.faults
    assert "for_each should be a list or a reference to one, but is the number 5" in fault.message
