import random
import re
from dataclasses import replace

import pytest

from goalq.agents import Agent
from goalq.goal import SideEffect
from goalq.plan import StoredStep
from goalq_planner.prompting.goal_context import EarlierGoal, GoalContext, Progress, StepInputs
from goalq_planner.prompting.paging import (
    DEFAULT_CHARS,
    PARTIAL,
    SUMMARY_BATCHES,
    excerpt,
    is_partial,
    summarise,
)
from goalq_planner.prompting.step import opening, readable
from goalq_planner.prompting.truncate import clip, listing
from tests.planner.fakes import TOOLBOX, Model, text_of

GOAL_CONTEXT = GoalContext("Write the report", TOOLBOX)


def opened(
    inputs,
    model=None,
    goal_context=GOAL_CONTEXT,
    task="Combine",
    error=None,
    max_chars=DEFAULT_CHARS,
    **fields,
):
    step = StoredStep(id="z", task="unresolved", depends_on=[*inputs.results, *inputs.errors], **fields)
    return opening(
        goal_context, step, task, Progress(2, 5_000), inputs, model, earlier_error=error, max_chars=max_chars
    )


def keep_facts(prompt):
    return " ".join(re.findall(r"fact\d+\.", prompt)) or "nothing"


@pytest.mark.parametrize("seed", range(20))
def test_following_the_pages_gives_back_the_whole_text(seed):
    rng = random.Random(seed)
    text = "".join(rng.choices("ab 茶\n", k=rng.randrange(1, 3_000)))
    max_chars, offset, read = rng.randrange(130, 900), 0, ""
    while offset is not None:
        shown = excerpt("a", text, max_chars, offset)
        part, _, line = shown.partition(f"\n{PARTIAL}")
        assert len(shown) <= max_chars
        read += part
        offset = int(more[1]) if (more := re.search(r"offset=(\d+)", line)) else None
    assert read == text


def test_a_value_that_fits_is_shown_as_it_is():
    assert excerpt("a", {"茶": 1}, 7) == '{"茶":1}'
    assert "only 3 characters" in excerpt("a", "abc", 100, offset=3)


def test_only_a_cut_value_makes_messages_partial():
    assert not is_partial([{"content": None}, {"content": excerpt("a", "x" * 200, 200)}])
    assert is_partial([{"content": excerpt("a", "x" * 201, 200)}])


def test_cuts_count_exactly_what_they_leave_out():
    clipped = clip("x" * 5_000, 200)
    assert len(clipped) <= 200
    assert f"{5_000 - clipped.count('x'):,} characters left out" in clipped
    *shown, rest = listing(["line"] * 100, 52, "lines").splitlines()
    assert (shown, rest) == (["line"] * 10, "[90 more lines left out]")


def test_a_summary_reads_the_whole_value_in_batches():
    model = Model(keep_facts)
    summary = summarise("log", "fact1." + "x" * 100_000 + "fact2.", "the facts", model, 500)
    assert re.findall(r"fact\d", summary) == ["fact1", "fact2"]
    assert model.roles == ["step"] * 5
    assert all("the facts" in prompt for prompt in model.prompts)


def test_a_summary_is_bounded_in_cost_and_size_however_wordy_the_model():
    model = Model("w" * 30_000)
    summary = summarise("log", "x" * 10_000_000, "errors", model, 2_000)
    assert len(summary) <= 2_000
    assert len(model.requests) < 2.5 * SUMMARY_BATCHES
    assert f'read_result("log", offset={SUMMARY_BATCHES * DEFAULT_CHARS})' in summary


def test_a_step_is_told_everything_with_the_stable_parts_first():
    toolbox = replace(TOOLBOX, agents={"writer": Agent(name="writer", instructions="Be terse.")})
    sent = SideEffect(tool="order", args={"tip": 3}, step="a", outcome="unknown")
    messages = opened(
        StepInputs({"a": {"价格": 4}}, {"b": "timed out"}, {"a": "Find the price"}),
        goal_context=GoalContext("Write the report", toolbox, context="For Ann", effects=[sent]),
        error="It rambled.",
        agent="writer",
        expected_output="two lines",
        output_schema={"type": "array"},
    )
    in_order = [
        *("give_up", "Be terse.", "Write the report", "For Ann", "2 of 5000", '{"tip":3}: outcome unknown'),
        *('a (Find the price): {"价格":4}', "b failed: timed out", "It rambled.", "Combine", "two lines"),
        '{"type":"array"}',
    ]
    places = [text_of(messages).index(words) for words in in_order]
    assert places == sorted(places)
    assert not is_partial(messages)


def test_a_small_result_stays_whole_beside_a_huge_one():
    text = text_of(opened(StepInputs({"big": "x" * 10_000_000, "small": "y" * 5_000})))
    assert len(text) < DEFAULT_CHARS + 1_000
    assert "y" * 5_000 in text
    assert 'of 10000000. More: read_result("big"' in text


def test_a_hundred_large_dependencies_are_each_shown_in_part_with_no_call():
    results = {f"chapter_{n}": f"fact{n}. {'x' * 50_000}" for n in range(100)}
    text = text_of(opened(StepInputs(results, tasks=dict.fromkeys(results, "Write it. " * 99))))
    assert len(text) < DEFAULT_CHARS + 1_000
    assert all(f"fact{n}." in text and f'read_result("chapter_{n}"' in text for n in range(100))


def test_dependencies_too_many_for_excerpts_are_reduced():
    model = Model(keep_facts)
    results = {f"s{n}": f"{'x' * 300} fact{n}." for n in range(1_000)}
    messages = opened(StepInputs(results, {"bad": "fact1000."}), model)
    assert len(text_of(messages)) < DEFAULT_CHARS + 1_000
    assert len(set(re.findall(r"fact\d+", text_of(messages)))) == 1_001
    assert "1001 steps, of which 1 failed" in text_of(messages)
    assert set(model.roles) == {"step"}
    assert is_partial(messages)


@pytest.mark.parametrize("max_chars", [DEFAULT_CHARS, 1_500])
def test_everything_huge_at_once_is_bounded_and_can_be_paged(max_chars):
    huge = "x" * 1_000_000
    effects = [SideEffect(tool="order", args={"note": huge[:900]}, step="a", outcome="returned")] * 500
    goal_context = GoalContext(
        "Go", TOOLBOX, huge, follows=EarlierGoal(huge, "failed", huge, effects), effects=effects
    )
    text = text_of(
        opened(StepInputs({"a": huge}), None, goal_context, huge, huge, max_chars, expected_output=huge)
    )
    assert len(text) < 5 * max_chars
    offered = set(re.findall(r'read_result\("(.+?)"', text))
    assert offered == {"a", *readable(goal_context, huge)} - {"$goal"}
