import json

import pytest

from goalq_planner.parsing.plans import read_plan
from goalq_planner.prompting.structured_output import InvalidReply
from tests.planner.fakes import TOOLBOX

STEPS = [{"id": "1", "task": "Boil"}, {"id": "2", "task": "Pour", "depends_on": ["1"]}]
PLAN = json.dumps({"steps": STEPS})


def read(content):
    plan = read_plan(content if isinstance(content, str) else json.dumps(content), TOOLBOX)
    return [step.model_dump(exclude_defaults=True) for step in plan.steps]


@pytest.mark.parametrize(
    "content",
    [
        PLAN,
        f"```json\n{PLAN}\n```",
        f"Here's my plan [1], as {{\"steps\": [...]}}, using ${{x}}:\n{PLAN}\nIt's short {{really}}.",
        f"1. First boil\n2. Then pour\n\n```\n{PLAN}\n```",
        f'Draft: {{"steps": [{{"id": "x", "task": "Wait"}}]}}\nBetter: {PLAN}',
        f'{PLAN}\nThe ids are ["1", "2"].',
        STEPS,
        {"plan": STEPS},
        {"plan": {"goal": "Tea", "steps": STEPS}},
        {"steps": {"1": {"task": "Boil"}, "2": {"task": "Pour", "depends_on": "1"}}},
        "\n".join(map(json.dumps, STEPS)),
        [{"step_id": 1, "description": "Boil"}, {"step_id": 2, "description": "Pour", "dependencies": [1]}],
        [{"step_number": 1, "description": "Boil"}, {"step_number": 2, "description": "Pour"}],
        [{"step": 1, "action": "Boil", "tool": "none"}, {"step": 2, "action": "Pour", "dependsOn": 1}],
        [{"id": 1, "task": "Boil", "tool": None, "args": None, "why": "hot"}, STEPS[1]],
        {"steps": ["Boil", "Pour"]},
        "{steps: [{'id': 1, 'task': 'Boil'}, // it's hot\n {'id': 2, 'task': 'Pour', 'depends_on': [1,],},]}",
        "Plan:\n1. Boil\n2. Pour\n\nEnjoy.",
        "1) Boil\n2) Pour",
        "计划如下：\n1、Boil\n2、Pour",
        "**Step 1:** Boil\n\n**Step 2:** Pour",
    ],
)
def test_every_way_of_writing_a_sequence_is_read(content):
    assert read(content) == STEPS


def test_a_list_item_keeps_the_lines_under_it():
    first, second = read('1. Weigh\n   1. 1.5 kg of flour\n   - use {"scale": 2}\n2. Mix ["a"]')
    assert first["task"] == 'Weigh\n1. 1.5 kg of flour\n- use {"scale": 2}'
    assert second == {"id": "2", "task": 'Mix ["a"]', "depends_on": ["1"]}


def test_steps_in_our_own_form_without_dependencies_stay_parallel():
    steps = [{"id": "a", "task": "x"}, {"id": "b", "task": "see http://example.com/{x}]"}]
    assert read(steps) == steps


def test_a_model_cannot_set_what_the_store_owns_but_can_set_a_strategy():
    written = {"id": "a", "task": "x", "expand": True, "strategy": "tree", "for_each": "${b}"}
    assert read([{**written, "author": "person", "parent": "p", "state": {"k": 1}}]) == [written]


def test_a_task_beside_a_tool_describes_the_call_or_stands_in_for_missing_arguments():
    steps = [
        {"id": "a", "description": "Price it", "tool": "price", "arguments": {"item": "tea"}},
        {"id": "b", "description": "Price it", "tool": "price"},
    ]
    assert read(steps) == [
        {"id": "a", "tool": "price", "args": {"item": "tea"}},
        {"id": "b", "task": "Price it"},
    ]


def test_no_beginning_of_a_plan_is_taken_for_the_plan():
    for whole in (PLAN, json.dumps(STEPS)):
        for end in range(len(whole)):
            with pytest.raises(InvalidReply):
                read(whole[:end])


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        ("I cannot help with that.", "no plan"),
        ('{"steps": []}', "no steps"),
        ('1. Boil\n2. Pour\n{"steps": [{"id": "a", "task": "Bo', "cut off"),
        ('{"steps": [{"id": "a" "task": "Boil"}]}', "not valid"),
        ('{"steps": [{"id": "a", "tool": "price", "args": {"item": NaN}}]}', "not valid"),
        ('{"steps": [7]}', "must be an object"),
        ('{"steps": [{"id": "a", "task": "x", "retries": "often"}]}', "retries"),
        pytest.param("[" * 5_000 + "]" * 5_000, "nested too deeply", id="deep"),
        pytest.param(json.dumps(["x"] * 5_001), "5,000 steps", id="long"),
    ],
)
def test_what_cannot_be_read_is_named(content, fault):
    with pytest.raises(InvalidReply, match=fault):
        read(content)
