import re

import pytest

from goalq.errors import JobFailed
from goalq.goal.expect import RecordedCall
from goalq_planner.answer.compose import Record, calls_and_tools, last_steps, make_answer
from goalq_planner.parsing.results import read_result_text
from goalq_planner.prompting.goal_context import GoalContext, StepInputs
from goalq_planner.prompting.truncate import DEFAULT_CHARS
from tests.planner.fakes import TOOLBOX, Model, reply, state_of

TOTAL = {"type": "object", "properties": {"total": {"type": "number"}}, "required": ["total"]}


def task(name, *needs, status="completed", **fields):
    return {"id": name, "task": f"Do {name}", "depends_on": list(needs), "status": status, **fields}


def call(name, status="completed", **fields):
    return {"id": name, "tool": "today", "status": status, **fields}


def answer(steps, results, model, schema=None):
    goal_context = GoalContext("Sum up", TOOLBOX, output_schema=schema)
    return make_answer(goal_context, state_of(*steps, failures=[]), StepInputs(results), model).value


@pytest.mark.parametrize(
    ("steps", "last"),
    [
        ([task("a"), task("b", "a"), task("c")], ["b", "c"]),
        ([task("a"), task("b", "a", status="skipped")], ["a"]),
        ([task("a"), task("b", "a", status="failed"), task("b2", "a")], ["b2"]),
        ([task("a"), task("b", "a", status="failed", optional=True)], ["b"]),
        ([task("a"), task("b", "a", status="failed"), task("c", soft_depends_on=["b"])], ["c"]),
        ([task("p", "p1"), task("p1", parent="p"), task("p2", parent="p")], ["p"]),
    ],
)
def test_last_steps(steps, last):
    assert last_steps(state_of(*steps, failures=[])) == last


@pytest.mark.parametrize(
    ("steps", "results", "schema", "expected"),
    [
        ([task("a"), task("b", "a")], {"b": [10**30]}, None, [10**30]),
        ([task("a", status="failed", optional=True)], {}, None, None),
        ([call("a"), call("b", "failed", optional=True)], {"a": 1}, None, {"a": 1, "b": None}),
        ([call("total"), call("b")], {"total": 1, "b": 2}, TOTAL, {"total": 1, "b": 2}),
        ([task("a")], {"a": '```json\n{"total": 3}\n```'}, TOTAL, {"total": 3}),
    ],
)
def test_answers_that_need_no_call(steps, results, schema, expected):
    model = Model("unused")
    assert answer(steps, results, model, schema) == expected
    assert model.requests == []


def test_several_last_steps_are_joined_by_one_call_that_knows_of_failures():
    model = Model("Both")
    steps = [task("a"), call("b"), task("c", status="failed", optional=True)]
    assert answer(steps, {"a": "茶 4 元", "b": {"n": 5}}, model) == "Both"
    assert model.roles == ["answer"]
    assert all(words in model.prompts[0] for words in ("Sum up", "茶 4 元", '{"n":5}', "c failed: c broke"))


def test_an_answer_that_does_not_fit_is_corrected():
    model = Model({"total": "3"}, reply({"total": 4}, cut_off=True), {"total": 3})
    assert answer([task("a")], {"a": "It is three."}, model, TOTAL) == {"total": 3}
    assert "It is three." in model.prompts[0]
    assert "$.total: '3' is not of type 'number'" in model.prompts[1]
    assert model.requests[0].schema == TOTAL


def test_an_answer_that_never_fits_fails():
    model = Model({"sum": 3})
    with pytest.raises(JobFailed, match="'total' is a required property") as failure:
        answer([task("a")], {"a": 3}, model, TOTAL)
    assert (failure.value.code, model.roles) == ("bad_output", ["answer"] * 3)


@pytest.mark.parametrize("window", [None, 8_000])
def test_many_results_are_reduced_in_batches_and_every_one_is_read(window):
    results = {f"s{n}": f"{'x' * 700} fact{n}." for n in range(300)}
    model = Model(lambda prompt: " ".join(re.findall(r"fact\d+\.", prompt)), window=window)
    joined = answer([task(name) for name in results], results, model)
    assert joined.split() == [f"fact{n}." for n in range(300)]
    assert set(model.roles) == {"answer"}
    assert max(map(len, model.prompts)) < DEFAULT_CHARS + 1_000


def test_a_huge_result_costs_a_bounded_number_of_calls_and_the_cut_is_told():
    model = Model("notes")
    answer([task("a"), task("b")], {"a": "x" * 10_000_000, "b": "small"}, model)
    assert len(model.requests) <= 11
    assert any("characters left out" in prompt for prompt in model.prompts)


@pytest.mark.parametrize(
    ("content", "schema", "result"),
    [
        (' {"total": 1} ', None, ' {"total": 1} '),
        ('As in [1], it is {"total": 1,}. Done.', TOTAL, {"total": 1}),
        ("```\n42\n```", {"type": "integer"}, 42),
        ("42", {"type": "string"}, "42"),
        ('"yes"', {"enum": ["yes", "no"]}, "yes"),
        ("yes", {"enum": ["yes", "no"]}, "yes"),
        ('He wrote {"a', {"type": "string"}, 'He wrote {"a'),
        ("The list: [1, 2]", {"type": "array"}, [1, 2]),
    ],
)
def test_a_result_is_read_by_its_schema(content, schema, result):
    assert read_result_text(content, schema) == (result, [])


@pytest.mark.parametrize(
    ("content", "schema", "fault"),
    [
        (" ", None, "empty"),
        ('{"total": 15', TOTAL, "cut off"),
        ('[{"total": 1}, {"tot', TOTAL, "cut off"),
        ("Three", TOTAL, "no JSON"),
        ("NaN", {"type": "number"}, "no JSON"),
        ('See [1]: {"total": null}', TOTAL, "$.total"),
        ("maybe", {"enum": ["yes", "no"]}, "is not one of"),
    ],
)
def test_a_result_that_does_not_fit_has_faults(content, schema, fault):
    assert fault in read_result_text(content, schema)[1][0]


def checked(goal, model, *steps, result="done"):
    results = StepInputs(dict.fromkeys((step["id"] for step in steps), result))
    return make_answer(GoalContext(goal, TOOLBOX), state_of(*steps), results, model)


PRICED = call("a", serves="the first", args={"item": "A-17", "count": 1200, "share": 0.5})


@pytest.mark.parametrize(
    ("said", "result", "missing"),
    [
        (
            "These are MISSING:\n\n- the bolts\n- the nuts\n\nSorry.",
            "",
            ["the bolts", "the nuts"],
        ),
        ("Ordered, but these are **MISSING**: 30, 40.", "", ["30, 40."]),
        ("Ordered. MISSING: none", "", []),
        ("The stock list says that these are MISSING: nuts", "MISSING nuts", []),
        ("One part is missing: a nut", "", []),
    ],
)
def test_what_a_sentence_calls_missing_is_missing_and_stays_in_the_answer(said, result, missing):
    written = checked("Order", Model(said), PRICED, result=result)
    assert (written.value, written.missing) == (said, missing)


def test_a_write_is_listed_before_the_many_reads_that_led_to_it():
    reads = [("find", RecordedCall(tool="price", args={"item": f"tea {n}"})) for n in range(500)]
    record = Record(lambda: [*reads, ("buy", RecordedCall(tool="order", args={"tip": 2}))])
    calls = calls_and_tools(TOOLBOX, record)["Calls that were made"]
    assert (calls[0], len(calls)) == ('- buy: order({"tip":2})', 501)
