import pytest

from goalq.agents import Agent
from goalq.plan import Patch, Plan, Step, StoredStep
from goalq.plan.state import PlanState
from goalq.tools.tool import tool
from goalq.tools.toolbox import Toolbox
from goalq_planner.checks.plans import check_data, check_patch, check_plan


@tool
def price(item: str, count: int = 1) -> float:
    """Look up a price."""
    return len(item) * count


TOOLBOX = Toolbox.of(
    price, Agent(name="writer", tools=()), Agent(name="painter", tools=("paint",), queue="gpu")
)


def task(step_id, *needs, **fields):
    return {"id": step_id, "task": "work", "depends_on": list(needs), **fields}


@pytest.mark.parametrize(
    ("fields", "kinds"),
    [
        ({"tool": "price", "args": {"item": "tea", "count": "${first}"}}, []),
        ({"tool": "price", "args": {"item": "${first}", "count": "many"}}, ["bad_arguments"]),
        ({"tool": "price"}, ["bad_arguments"]),
        ({"tool": "prize"}, ["unknown_tool"]),
        ({"task": "x", "agent": "writter"}, ["unknown_agent"]),
        ({"tool": "price", "args": {"item": "tea"}, "agent": "writer"}, ["tool_not_allowed"]),
        ({"tool": "paint", "agent": "painter"}, []),
        ({"tool": "sculpt", "agent": "painter"}, ["unknown_tool"]),
    ],
)
def test_steps_must_fit_the_toolbox(fields, kinds):
    plan = Plan(steps=[task("first"), {"id": "s", **fields}])
    assert [fault.kind for fault in check_plan(plan, TOOLBOX)] == kinds
    assert check_plan(plan, None) == []


def test_one_report_holds_faults_of_shape_graph_and_tools():
    steps = [{"id": "a", "tool": "price", "arg": {}}, {"id": "b", "tool": "prize", "depends_on": "b"}]
    plan, faults = check_data(steps, TOOLBOX)
    assert plan is None
    assert [fault.kind for fault in faults] == ["unknown_key", "self_dependency", "unknown_tool"]
    assert "Did you mean 'price'?" in faults[-1].message


def test_a_models_plan_past_a_limit_is_a_fault():
    plan = Plan(steps=[Step(id="a", task="x")] * 5001)
    assert [fault.kind for fault in check_plan(plan, None)] == ["limit_exceeded"]


def state_of(*pairs):
    return PlanState(
        version=1,
        steps={step["id"]: StoredStep(**step) for step, _ in pairs},
        statuses={step["id"]: status for step, status in pairs},
    )


STATE = state_of(
    (task("done"), "completed"),
    (task("busy"), "in_progress"),
    (task("gone"), "skipped"),
    (task("extra", optional=True), "failed"),
    (task("broke", "done"), "failed"),
    (task("next", "broke", "extra"), "pending"),
    (task("last", "busy", soft_depends_on=["next"]), "pending"),
)
MENDED = task("broke")


@pytest.mark.parametrize(
    ("steps", "remove", "expected"),
    [
        ([MENDED], [], []),
        ([task("other"), task("next", "other")], ["broke"], []),
        ([task("next", soft_depends_on=["broke", "gone"])], [], []),
        ([], ["next", "last"], []),
        ([MENDED, task("gone"), task("new", "gone")], [], []),
        ([], [], [("failed_dependency", "next")]),
        ([], ["broke"], [("removed_dependency", "next")]),
        ([], ["next"], [("removed_dependency", "last")]),
        ([MENDED], ["extra"], [("removed_dependency", "next")]),
        ([task("broke", "gone")], [], [("skipped_dependency", "broke")]),
        ([{"id": "broke", "task": "Use ${gone}"}], [], [("skipped_dependency", "broke")]),
        ([MENDED, task("done")], [], [("untouchable_step", "done")]),
        ([MENDED], ["busy"], [("untouchable_step", "busy")]),
        ([MENDED], ["nobody"], [("unknown_step", "nobody")]),
        ([MENDED], ["broke"], [("removed_and_written", "broke")]),
        ([MENDED, MENDED], [], [("duplicate_id", "broke")]),
        ([task("broke", "nobody")], [], [("unknown_dependency", "broke")]),
        ([task("broke", "last")], [], [("cycle", "broke")]),
        ([{"id": "broke", "tool": "prize"}], [], [("unknown_tool", "broke")]),
    ],
)
def test_patch_rules(steps, remove, expected):
    faults = check_patch(Patch(steps=steps, remove=remove), STATE, TOOLBOX)
    assert [(fault.kind, fault.step) for fault in faults] == expected


def test_stored_steps_are_not_scanned_for_references():
    state = state_of(({"id": "a", "tool": "elsewhere", "args": {"text": "${from a result}"}}, "pending"))
    assert check_patch(Patch(steps=[task("b", "a")]), state, TOOLBOX) == []


def test_a_patch_leaves_between_one_step_and_the_limit():
    alone = state_of((task("a"), "failed"))
    assert [fault.kind for fault in check_patch(Patch(remove=["a"]), alone, None)] == ["empty_plan"]
    patch = Patch(steps=[task(f"s{number}") for number in range(5000)])
    assert [fault.kind for fault in check_patch(patch, alone, None)] == ["limit_exceeded"]
