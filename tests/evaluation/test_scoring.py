import json
from pathlib import Path

import pytest

from goalq.errors import InvalidInput
from goalq.goal.expect import is_answer
from goalq_api.evaluation.cases import load_cases
from goalq_api.evaluation.expectations import Expect
from goalq_api.evaluation.report import mcnemar_p_value, wilson_interval
from goalq_api.evaluation.results import Outcome, ResultFolder, ToolCall


@pytest.mark.parametrize("answer", [1128, 1128.0, "94 x 12 = 1,128.", "总值是1128元。", {"total": 1128}])
def test_the_last_number_is_the_answer(answer):
    assert is_answer(1128, answer)


@pytest.mark.parametrize("answer", [None, "", -1128, 1128.5, "11280", "1128 or 1129", {"a": 3, "b": 1128}])
def test_any_other_number_is_wrong(answer):
    assert not is_answer(1128, answer)


def test_text_ignores_case_and_spacing_and_json_must_be_equal():
    assert is_answer("Order lost", " order\nLOST ")
    assert is_answer({"paid": 5}, '{"paid": 5.0}')
    assert not is_answer("lost", "not lost")
    assert not is_answer({"paid": 5}, {"paid": 5, "due": 1})
    assert not is_answer(True, 1)


def test_each_expected_call_needs_a_successful_call_of_its_own():
    def miss(**expect):
        calls = [
            ToolCall(tool="refund", args={"order": "A", "amount": 5.0}),
            ToolCall(tool="refund", args={"order": "B"}),
            ToolCall(tool="email", error="down"),
        ]
        return Expect(**expect).miss(Outcome(goal_id="g", status="completed", calls=calls), None)

    assert miss(calls=["refund", {"tool": "refund", "args": {"amount": 5}}], other_calls=False) is None
    assert miss(calls=["refund"] * 3).startswith("missing call: refund")
    assert miss(calls=["email"]).startswith("missing call: email")
    assert miss(calls=["refund"], other_calls=False).startswith("extra call: refund")


def test_intervals_and_p_values_match_published_ones():
    # Newcombe (1998), table II.
    assert wilson_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert wilson_interval(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)
    assert [mcnemar_p_value(*split) for split in ((6, 0), (1, 9), (0, 0))] == [2 / 64, 22 / 1024, 1]


def test_any_id_gets_a_file_of_its_own_inside_the_folder(tmp_path):
    files = [ResultFolder(tmp_path).file(name) for name in ("a", "A", "../a", "a.b", "退款" * 200)]
    assert len({file.name.lower() for file in files}) == 5
    assert all(file.parent == tmp_path and len(file.name.encode()) < 255 for file in files)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{goal}", "not valid JSON"),
        ("[]", "not a JSON object"),
        ({"goal": "g"}, "needs an object to check against"),
        ({"goal": "g", "expect": {}}, "checks nothing"),
        ({"goal": "g", "expect": {"anwser": 1}}, "expect.anwser"),
        ({"goal": "g", "expect": {"contains": ""}}, "expect.contains"),
        ({"goal": "g", "stratgy": "react", "expect": {"answer": 1}}, "stratgy"),
        ({"id": 1, "goal": "g", "expect": {"answer": 1}}, "earlier case has the id '1'"),
        ({"goal": "g", "expect": {"function": "absent.py:check"}}, "no such .py file"),
        ({"goal": "g", "expect": {"function": "json:absent"}}, "no plain function named 'absent'"),
        ({"goal": "g", "expect": {"function": "copy:copy", "args": {"y": 1}}}, "cannot be called"),
    ],
)
def test_a_bad_case_is_named_by_its_line(line, message):
    good = {"goal": "g", "expect": {"answer": None}}
    Path("c.jsonl").write_text(f"{json.dumps(good)}\n\n{line if isinstance(line, str) else json.dumps(line)}")
    with pytest.raises(InvalidInput, match=f"c.jsonl, line 3: .*{message}"):
        load_cases(Path("c.jsonl"), {})
