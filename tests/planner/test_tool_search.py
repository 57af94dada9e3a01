import pytest

import goalq
from goalq.tools.toolbox import Toolbox
from goalq_planner.planning.request import plan_request
from goalq_planner.planning.tool_search import MOST_SHOWN, likely_tools
from goalq_planner.prompting.goal_context import GoalContext


def described(name, description):
    return goalq.tool_from_schema(name, description, {"type": "object", "properties": {}}, dict)


FILLERS = [described(f"gauge_{n}", f"Read the pressure gauge number {n}.") for n in range(200)]
WANTED = [
    described("sendInvoice", "Bill a customer."),
    described("zz_forecast", "查询一个城市的天气。"),
    described("zz_book", "Reserve a meeting room."),
]
TOOLBOX = Toolbox.of(*FILLERS, *WANTED)


def test_a_small_toolbox_is_shown_whole():
    small = Toolbox.of(*FILLERS[:MOST_SHOWN])
    assert likely_tools(small, "anything") is small
    assert len(likely_tools(Toolbox.of(*FILLERS[: MOST_SHOWN + 1]), "anything").tools) == MOST_SHOWN


@pytest.mark.parametrize(
    ("goal", "needed"),
    [
        ("Send the invoices, then reserve rooms for the meetings", {"sendInvoice", "zz_book"}),
        ("明天杭州的天气怎么样？", {"zz_forecast"}),
        ("Read every pressure gauge, and send an invoice", {"sendInvoice"}),
    ],
)
def test_the_likeliest_of_a_large_one_hold_the_tools_that_the_goal_needs(goal, needed):
    picked = likely_tools(TOOLBOX, goal).tools
    assert needed <= picked.keys()
    assert len(picked) == MOST_SHOWN


def test_the_planner_is_told_of_the_others_and_may_use_any():
    request = plan_request(GoalContext("Send an invoice", TOOLBOX))
    prompt = request.prompt(20_000)[-1]["content"]
    assert "sendInvoice()" in prompt
    assert "gauge_199" not in prompt
    assert "more tools are not shown" in prompt
    assert (
        request.read('{"steps": [{"id": "a", "tool": "gauge_199", "args": {}}]}').steps[0].tool == "gauge_199"
    )
