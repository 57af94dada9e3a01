"""Shortening a long conversation."""

import re
from dataclasses import replace

import pytest

import goalq
from goalq.tools.toolbox import Toolbox
from goalq_planner.planning.request import plan_request
from goalq_planner.prompting.earlier_goals import full_text, shortened
from goalq_planner.prompting.goal_context import EarlierCall, EarlierGoal, GoalContext
from goalq_planner.prompting.structured_output import ask_until_valid
from tests.planner.fakes import Model


def conversation(length):
    def goal(n):
        result = {"notes": "nothing of note " * 100, "order": f"W{n:05}"}
        return EarlierGoal(
            f"第{n}个问题", "completed", f"答复{n}", [], calls=[EarlierCall("find", {}, result)]
        )

    return replace(goal(length - 1), before=[goal(n) for n in range(length - 1)])


def test_a_short_conversation_is_whole():
    assert shortened(conversation(3), 24_000, can_read=True) == full_text(conversation(3))


@pytest.mark.parametrize("can_read", [True, False])
@pytest.mark.parametrize(("length", "max_chars"), [(30, 24_000), (200, 24_000), (5, 1_500)])
def test_a_long_one_keeps_its_start_its_end_and_its_ids(length, max_chars, can_read):
    text = shortened(conversation(length), max_chars, can_read=can_read)
    assert len(text) <= max_chars
    assert "第0个问题" in text and text.endswith(f"答复{length - 1}")
    assert all(f"W{n:05}" in text for n in range(length))
    assert ("read_result" in text) == can_read


def test_an_offset_leads_to_the_text_that_was_cut():
    last = conversation(30)
    cuts = re.findall(r"(- It called .+)… .+offset=(\d+)", shortened(last, 24_000, can_read=True))
    assert len(cuts) == 30
    assert all(full_text(last)[: int(offset)].endswith(shown) for shown, offset in cuts)


def test_tools_are_picked_by_the_conversation_and_not_by_its_last_words():
    def make(name, description):
        return goalq.tool_from_schema(name, description, {}, dict)

    others = (make(f"chart_{n}", f"Draw chart {n} of the monthly sales. " * 5) for n in range(200))
    toolbox = Toolbox.of(*others, make("zap_booking", "Cancel a reservation, and free its seat. " * 6))
    asked = EarlierGoal("I cannot fly", "completed", "Shall I cancel your reservation?", [])
    for follows in asked, None:
        model = Model({"steps": [{"id": "a", "task": "Do it"}]})
        ask_until_valid(plan_request(GoalContext("Yes please", toolbox, follows=follows)), model)
        assert ("zap_booking" in model.prompts[0]) == (follows is asked)
