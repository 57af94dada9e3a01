"""What a task's model can do with results without retyping them, and tables as data."""

import json

import pytest

import goalq
from goalq.testing import call
from goalq_workers.replay import replay
from tests.code.test_steps import code, invoices, peek
from tests.files.samples import workbook
from tests.support.waiting import until
from tests.workers.conftest import shared_stage, stage  # noqa: F401
from tests.workers.harness import done, step, task

# ruff: noqa: F811

ROWS = [{"n": n, "text": "x" * 50} for n in range(2_000)]


@goalq.tool(effect="idempotent")
def export() -> str:
    """Save a table."""
    return goalq.save_artifact("saved.tsv", "id\tpaid\n007\t0.10\n008\t0.20\n")


MORE_TOOLS = (invoices, peek, export)


def acting(*turns):
    """Make the calls, and then reply with what the last one gave."""
    return lambda request: turns[request.turn] if request.turn < len(turns) else request.observations[-1]


def test_code_reads_dependencies_earlier_calls_and_read_tools_with_their_types(stage):
    total = "sum(r['total'] for r in results['the rows'] + calls[0] + invoices())"
    stage.script(
        step=acting(call("invoices"), call("run_code", code=total), call("run_code", code="calls[-1] / 3"))
    )
    handle = stage.submit(step("the rows", "invoices"), task("b", ["the rows"]))
    assert handle.wait(60).answer == "9.30"
    assert replay(handle.export()).differences == []


def test_a_result_is_passed_by_reference_even_within_one_turn(stage):
    turn = [
        call("run_code", code="{'to': a['name'] + '@example.com'}"),
        call("email", to="${calls[-1].to}"),
        call("email", to="${a.name}"),
        call("email", to="Dear ${results.a.name}"),
    ]
    stage.script(step=acting(turn))
    handle = stage.submit(step("a", args={"value": {"name": "kim"}}), task("b", ["a"]))
    goal = handle.wait(60)
    assert done(handle) == ["echo", "email kim@example.com", "email kim", "email Dear kim"]
    assert goal.doubts == [] and replay(handle.export()).differences == []


@pytest.mark.parametrize("reference", ["${calls[0]}", "${calls[0].to}", "${calls[7]}", "${results.nope}"])
def test_a_reference_to_nothing_makes_no_call(stage, reference):
    stage.script(step=acting(call("fail"), call("email", to=reference)))
    handle = stage.submit(task("a"), max_replans=0)
    assert reference in handle.wait(60).step("a").result and done(handle) == ["fail"]


def test_a_steps_id_hides_nothing_that_code_needs(stage):
    stage.script(step=acting(call("run_code", code="sum(n for n in results.values())")))
    ids = ["sum", "in", "results"]
    assert stage.run(*(step(id, args={"value": 2}) for id in ids), task("t", ids)).answer == "6"


def test_other_text_in_braces_is_sent_as_written(stage):
    stage.script(step=acting(call("echo", value=["${HOME}", "echo ${a}"])))
    goal = stage.run(step("a", args={"value": 1}), task("b", ["a"]))
    assert json.loads(goal.answer) == ["${HOME}", "echo ${a}"]


@pytest.mark.parametrize(
    ("text", "told"),
    [("x = 1\nemail(to='kim')", "line 2"), ("results['nope']", "`results` holds a"), ("print(6 * 7)", "42")],
)
def test_the_model_is_told_what_came_of_its_code(stage, text, told):
    stage.script(step=acting(call("run_code", code=text)))
    handle = stage.submit(step("a"), task("b", ["a"]))
    assert told in handle.wait(60).answer and done(handle) == ["echo"]


def test_code_in_a_task_resumes_with_its_reads(stage):
    stage.script(
        step=acting(
            call("run_code", code="echo(value=2)"),
            call("run_code", code="echo(value='a') * calls[0] + peek(secret=True)"),
        )
    )
    handle = stage.submit(task("a"))
    until(lambda: handle.get().waiting, "the approval")
    handle.approve()
    assert (handle.wait(60).answer, done(handle)) == ("aaseen", ["echo", "echo", "peek"])


@pytest.mark.parametrize(("text", "answer", "partial"), [("len(rows)", "2000", False), ("1 + 1", "2", True)])
def test_a_large_table_is_outlined_and_counts_as_read_if_code_took_it(stage, text, answer, partial):
    stage.script(step=acting(call("run_code", code=text)))
    goal = stage.run(step("rows", args={"value": ROWS}), task("b", ["rows"]), max_replans=0)
    prompt = stage.calls(goal)[0].text
    assert '2,000 rows of ["n","text"]' in prompt and len(prompt) < 4_000
    assert (goal.step("b").result, goal.partial) == (answer, partial)


def test_the_results_of_a_for_each_stand_beside_their_items(stage):
    stage.script(step=acting(call("run_code", code="results['each'][1]")))
    each = code("each", "len(name)", for_each="${names}", args={"name": "${item}"})
    goal = stage.run(step("names", args={"value": ["ann", "b" * 300]}), each, task("t", ["each"]))
    assert '{"item":"ann","result":3}' in stage.calls(goal)[0].text
    assert json.loads(goal.answer) == {"item": "b" * 300, "result": 300}


def test_read_table_gives_typed_rows_of_attached_and_saved_files(stage):
    files = {
        "a.csv": "编号;金额\n01;1,50\n02;2,25\n".encode(),
        "b.xlsx": workbook(A=[["n"], [1]], B=[["n"], [2]]),
    }
    text = """saved = read_table('saved.tsv')
[sum(r['金额'] for r in rows), saved[0]['id'], sum(r['paid'] for r in saved), read_table('b.xlsx', 'B')]"""
    handle = stage.submit(
        step("rows", "read_table", args={"name": "a.csv"}),
        step("save", "export"),
        code("sum", text, "read_table", args={"rows": "${rows}"}, depends_on=["save"]),
        files=files,
    )
    assert handle.wait(60).answer == ["3.75", "007", "0.30", [{"n": 2}]]
    assert replay(handle.export()).differences == []


def test_the_report_names_the_lines_that_read_table_left_out(stage):
    files = {
        "订单.csv": "id,n\nA,1\nB,2\n合计,3\n".encode(),
        "b.xlsx": workbook(A=[["n"], [1]], B=[["n"], [2]]),
    }
    reads = [{"name": "订单.csv"}] * 2 + [{"name": "b.xlsx", "sheet": sheet} for sheet in "AB"]
    handle = stage.submit(*(step(f"s{n}", "read_table", args=a) for n, a in enumerate(reads)), files=files)
    goal = handle.wait(60)
    assert {file.name: (file.size, file.left_out) for file in goal.artifacts} == {
        "订单.csv": (len(files["订单.csv"]), ["Not read as rows: line 4 (a row of totals)."]),
        "b.xlsx": (len(files["b.xlsx"]), []),
    }
    assert replay(handle.export()).differences == []
    later = stage.run(step("again", "read_table", args=reads[0]), follows=goal.id)
    assert later.answer == goal.step("s0").result == [{"id": "A", "n": 1}, {"id": "B", "n": 2}]
    assert later.left_out == goal.left_out == {"订单.csv": ["Not read as rows: line 4 (a row of totals)."]}
    assert later.artifacts == []


@pytest.mark.parametrize(
    "reads",
    [call("read_table", name="a.csv"), call("run_code", code="len(read_table('a.csv'))")],
    ids=["call", "code"],
)
def test_a_task_is_told_what_read_table_left_out(stage, reads):
    stage.script(step=acting(reads))
    first = stage.run(step("a"), files={"a.csv": b"id,n\nA,1\nB,2\nTotal,3\n"})
    handle = stage.submit(task("t"), follows=first.id)
    assert handle.wait(60).answer.endswith("\n[a.csv: Not read as rows: line 4 (a row of totals).]")
    assert replay(handle.export()).differences == []


def test_read_table_asks_for_an_option_where_a_column_has_two_readings(stage):
    files = {"a.csv": b"n,day\n1,01/02/2031\n"}
    reads = [{"name": "a.csv"}, {"name": "a.csv", "options": {"date_order": "dmy"}}, {"name": "b.csv"}]
    steps = [step(f"s{n}", "read_table", args=args, optional=True) for n, args in enumerate(reads)]
    unsure, stated, absent = stage.run(*steps, files=files).steps
    assert "date_order" in unsure.error and "b.csv" in absent.error
    assert stated.result == [{"n": 1, "day": "2031-02-01"}]
