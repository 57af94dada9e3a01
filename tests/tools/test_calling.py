"""Calling tools from unit tests."""

import asyncio

import pytest

import goalq
from goalq.testing import calling


@goalq.tool
async def translate(name: str) -> str:
    goalq.report_usage(120, 30, model="gpt-5")
    goalq.revise_plan("It needs a review.")
    return goalq.save_artifact(
        "out.txt", goalq.load_artifact(name) + goalq.current_call().metadata["to"].encode()
    )


def test_a_test_sees_what_the_tool_did():
    with calling(metadata={"to": "zh"}, artifacts={"in.txt": "tea:"}) as call:
        assert asyncio.run(translate("in.txt")) == "out.txt"
        with pytest.raises(goalq.NotFound, match="absent"):
            goalq.load_artifact("absent")
    assert call.artifacts["out.txt"] == b"tea:zh"
    assert [(used.model_calls, used.prompt_tokens) for used in call.usage] == [(1, 120)]
    assert call.revisions == [("It needs a review.", False)]
    with pytest.raises(RuntimeError, match=r"goalq\.testing\.calling"):
        goalq.current_call()


@pytest.mark.parametrize(
    "report", [{"cost": -1}, {"cost": float("nan")}, {"prompt_tokens": 1.5}, {"cached_tokens": 1}]
)
def test_a_bad_report_is_refused_by_name(report):
    with calling(), pytest.raises(goalq.InvalidInput, match=next(iter(report))):
        goalq.report_usage(**report)
