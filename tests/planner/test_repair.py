import pytest

from goalq.errors import JobFailed
from goalq.goal import SideEffect
from goalq_planner.prompting.goal_context import GoalContext, StepInputs
from goalq_planner.prompting.truncate import DEFAULT_CHARS
from goalq_planner.repair.replan import make_patch
from tests.planner.fakes import TOOLBOX, Counted, Model, state_of

A = {"id": "a", "tool": "price", "args": {"item": "tea"}}
B = {"id": "b", "tool": "price", "args": {"item": "cofee"}}
R = {"id": "r", "task": "Read reviews"}
C = {"id": "c", "task": "Compare", "depends_on": ["a", "b"]}
FIXED = {**B, "args": {"item": "coffee"}}
INPUTS = StepInputs({"a": 4.25})


def usual(**c):
    started = [{**A, "status": "completed"}, {**B, "status": "failed"}, {**R, "status": "in_progress"}]
    return state_of(*started, {**C, **c})


def patch_for(state, model, inputs=INPUTS, **goal_context):
    patch = make_patch(GoalContext("Compare prices", TOOLBOX, **goal_context), state, inputs, model)
    return patch.model_dump(exclude_defaults=True)


def test_the_replanner_sees_the_whole_situation():
    model = Model({"steps": [FIXED]})
    rejected = SideEffect(tool="order", args={"tip": 9}, step="x", outcome="rejected")
    assert patch_for(usual(), model, effects=[rejected]) == {"steps": [FIXED]}
    assert model.roles == ["replanner"]
    for words in (
        "cofee",
        "b broke",
        "result: 4.25",
        "Read reviews",
        '"Compare"',
        "9}: rejected by a person",
    ):
        assert words in model.prompts[0]


def test_steps_that_are_only_restated_are_dropped():
    assert patch_for(usual(), Model([A, FIXED, R, C])) == {"steps": [FIXED]}


def test_a_failed_step_restated_is_a_retry():
    assert patch_for(usual(), Model({"patch": {"steps": [B], "remove": ["b"]}})) == {"steps": [B]}


@pytest.mark.parametrize(
    ("bad", "fault"),
    [
        ({"steps": []}, "nothing about the failed step 'b'"),
        ({"steps": [A, {"id": "n", "task": "Other"}]}, "nothing about the failed step 'b'"),
        ({"steps": [FIXED, {**A, "args": {"item": "rum"}}]}, "'a' has completed"),
        ({"remove": ["b"]}, "which the patch removes"),
        ({"remove": [{"id": "b"}]}, "list of step ids"),
        ("1. Try again", "no patch"),
    ],
)
def test_a_faulty_patch_goes_back_twice_at_most(bad, fault):
    model = Model(bad)
    with pytest.raises(JobFailed, match=fault) as failure:
        patch_for(usual(), model)
    assert (failure.value.code, len(model.requests)) == ("invalid_patch", 3)
    assert fault in model.requests[1].messages[-1]["content"]


def test_a_failure_can_be_worked_round():
    steps = [{**FIXED, "id": "b2"}, {**C, "depends_on": ["a", "b2"]}]
    assert patch_for(usual(), Model({"steps": steps})) == {"steps": steps}


def test_one_new_step_stands_in_for_one_failed_last_step():
    state = state_of({**A, "status": "failed"}, {**B, "status": "failed"})
    model = Model({"steps": [R]}, {"steps": [R, FIXED]})
    assert patch_for(state, model) == {"steps": [R, FIXED]}
    assert "nothing about the failed step 'b'" in model.prompts[1]


def test_a_rewired_step_keeps_its_options():
    options = {"output_schema": {"type": "number"}, "approval": True, "soft_depends_on": ["r"]}
    rewired = {**C, "depends_on": ["a"]}
    patch = patch_for(usual(**options), Model({"steps": [rewired], "remove": ["b"]}))
    assert patch["steps"] == [{**rewired, **options}]


def test_giving_up_fails_with_the_reason():
    model = Model('Sorry.\n```json\n{"give_up": "没有咖啡的价格"}\n```')
    with pytest.raises(JobFailed) as failure:
        patch_for(usual(), model)
    assert (failure.value.code, str(failure.value), len(model.requests)) == ("gave_up", "没有咖啡的价格", 1)


def test_a_huge_plan_gets_a_bounded_prompt_and_few_reads():
    def step(n):
        status = "completed" if n < 2_500 else "failed" if n == 2_500 else "pending"
        return {"id": f"s{n}", "task": "t" * 300, "depends_on": [f"s{n - 1}"] if n else [], "status": status}

    filler = "x" * 1_000_000
    results = Counted({f"s{n}": filler for n in range(2_499)} | {"s2499": "the nearest result"})
    effects = [SideEffect(tool="order", args={"n": n}, step="s1", outcome="returned") for n in range(900)]
    effects[3].outcome = "unknown"
    model = Model({"steps": [{"id": "s2500", "task": "Again"}]}, window=14_000)
    patch_for(state_of(*map(step, range(5_000))), model, StepInputs(results), effects=effects)
    first = model.refused[0].messages[-1]["content"]
    assert len(first) < 1.2 * DEFAULT_CHARS
    assert len(results.reads) == len(set(results.reads)) <= 30
    for words in (
        "the nearest result",
        '"id":"s2501"',
        "s2500 broke",
        '{"n":3}',
        "more actions",
        "more steps",
    ):
        assert words in first
        assert words in model.prompts[0]
