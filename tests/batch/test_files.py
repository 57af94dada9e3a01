"""Reading rows and writing results, with no store."""

import csv
import io
import json
import zipfile

import pytest

from goalq.batch import RowResult
from goalq.batch.goals import RowGoals
from goalq.batch.results import as_csv, as_json_lines, as_xlsx
from goalq.batch.rows import MAX_ROWS, RowFile
from goalq.errors import InvalidInput
from goalq.files.tables import read_table
from goalq.files.text import read_file
from goalq.plan.references import resolve
from tests.files.samples import workbook

PLAN = {
    "params": {"order_id": None, "amount": "number", "urgent": {"type": "boolean", "default": False}},
    "steps": [{"id": "a", "tool": "refund", "args": {"values": "${params}"}}],
}
TABLE = "order_id,amount,urgent,备注\n007,12.5,true,客户要求尽快退款\n1.10,1200,,\n"
VALUES = [
    {"order_id": "007", "amount": 12.5, "urgent": True},
    {"order_id": "1.10", "amount": 1200, "urgent": False},
]


def specs(content, **fields):
    goals = RowGoals(
        RowFile("rows.csv", content) if isinstance(content, str | bytes) else content, fields, None
    )
    return [goals.spec(row) for row in goals.rows]


@pytest.mark.parametrize(
    "content",
    [
        TABLE.encode("utf-8-sig"),
        pytest.param(
            TABLE.replace("退款", "退款，商品已经破损，请在今天之内处理完成并通知他们").encode("gbk"),
            id="gbk",
        ),
        TABLE.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        TABLE.replace("\n", "\r"),
        "sep=;\n" + TABLE.replace(",", ";").replace("12.5", "12,5").replace("1200", "1.200,00"),
        "Refunds, March\n,,,\n" + TABLE + ",,,\n\n",
        TABLE.replace("order_id,amount", '"Order ID", Amount ').replace("true", "TRUE"),
        TABLE.replace("1200,,", '"1,200.00"'),
        TABLE.replace("\n1.10", "\norder_id,amount,urgent,备注\n1.10"),
        "\n".join(map(json.dumps, VALUES)),
        "\n".join(map(json.dumps, VALUES)).encode("utf-16"),
        pytest.param(TABLE.replace("客户要求尽快退款", "x" * 140_000), id="long cell"),
        pytest.param(
            workbook(Notes=[["Read me"]], Rows=[[*VALUES[0]], *(v.values() for v in VALUES)]), id="xlsx"
        ),
        VALUES,
    ],
)
def test_files_as_people_save_them_give_the_same_goals(content):
    assert [spec.plan.steps[0].args["values"] for spec in specs(content, plan=PLAN)] == VALUES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            TABLE + "9,lots\n,1\n",
            r"line 4: .*bad value for 'amount'.*\nrows.csv, line 5: 'order_id' is empty",
        ),
        ('order_id,amount\n8,3\n9,"1,200"\n', "line 3: 'amount' is '1,200', which could be 1200 or 1.2"),
        ("order_id;amount\n1;950\n2;25.000\n", "line 3: 'amount' is '25.000', which could be 25 or 25000"),
        (TABLE + '9,"1,5"\n', "line 4: 'amount' is '1,5', but another row has '12.5'"),
        (TABLE + "合计,1212.5,,\n", "line 4: this looks like a row of totals"),
        ("order_id,amount\nA,5\nB,6\nTotal,11\n", "line 4: this looks like a row of totals"),
        ("order_id,amount\nA,5\nB,6\nTotal,12\n", "line 4: 'Total' starts a row of totals"),
        pytest.param(
            workbook(S=[["order_id", "amount"], [110101199003074000, 1]]),
            "row 2: .* lost digits",
            id="long id",
        ),
        (TABLE + "#N/A,1\n", "line 4: 'order_id' is #N/A, from a formula"),
        (TABLE + "9,1,true,a,b\n", "line 4: it has 5 cells, but the header has 4"),
        (TABLE + '9,1,true,"open\n10,2\n', "line 4: not valid CSV"),
        (TABLE.replace("amount", "amuont"), "no column 'amount'. Did you mean 'amuont'"),
        (TABLE.replace("urgent", "amount"), "two columns are named 'amount'"),
        ("order_id,amount\n", "has no rows"),
        ("", "has no rows"),
        ([VALUES[0], "007"], "Row 2 is not a mapping"),
        pytest.param("order_id,amount\n" + "1,2\n" * (MAX_ROWS + 1), "100,000 rows", id="too many"),
    ],
)
def test_a_bad_row_is_named(content, message):
    with pytest.raises(InvalidInput, match=message):
        specs(content, plan=PLAN)


def test_a_whole_number_is_read_however_it_is_written():
    plan = {"params": {"n": "integer"}, "steps": PLAN["steps"]}
    found = specs('n\n1200.0\n"1,200"\n１２００\n1 200\n', plan=plan)
    assert [repr(spec.plan.steps[0].args["values"]["n"]) for spec in found] == ["1200"] * 4


@pytest.mark.parametrize(
    ("schema", "cells", "options", "values"),
    [
        ("integer", "1.200 1.000 25.000 950", {}, [1200, 1000, 25000, 950]),
        ("number", "2,5 1.200", {}, [2.5, 1200]),
        ("number", "25.000", {"decimal": ","}, [25000]),
        ("boolean", "No y 1", {}, [False, True, True]),
        ({"type": "string", "format": "date"}, "1/2/2024 13/2/2024", {}, ["2024-02-01", "2024-02-13"]),
        ({"type": "string", "format": "date"}, "1/2/2024", {"date_order": "mdy"}, ["2024-01-02"]),
    ],
)
def test_a_typed_column_has_one_reading(schema, cells, options, values):
    plan = {"params": {"n": schema}, "steps": PLAN["steps"]}
    found = specs("id;n" + "".join(f"\na;{cell}" for cell in cells.split()), plan=plan, read_options=options)
    assert [repr(spec.plan.steps[0].args["values"]["n"]) for spec in found] == [*map(repr, values)]


def test_an_id_that_a_spreadsheet_shortened_is_refused():
    with pytest.raises(InvalidInput, match=r"line 2.*lost digits"):
        specs("order_id,amount\n1.23457E+17,5\n", plan=PLAN)
    assert (
        specs("order_id,amount\nA,1.5E+12\n", plan=PLAN)[0].plan.steps[0].args["values"]["amount"] == 1.5e12
    )


@pytest.mark.parametrize(
    ("row", "style", "mark"),
    [
        ({"hidden": True}, {}, "hidden"),
        ({}, {"font_strikeout": True}, "struck out"),
        ({}, {"num_format": "[$€-407]0"}, "in €, below ¥"),
    ],
)
def test_a_row_that_a_person_sees_otherwise_is_refused_only_in_the_sheet_that_is_read(row, style, mark):
    def finish(book, sheet):
        sheet.write("B2", 5, book.add_format({"num_format": "¥0"}))
        sheet.write("B3", 6, book.add_format(style))
        sheet.set_row(2, options=row)

    rows = [["order_id", "amount"], ["A", 5], ["B", 6]]
    data = workbook(finish, May=rows, June=rows)
    assert len(specs(data, plan=PLAN, read_options={"sheet": "May"})) == 2
    with pytest.raises(InvalidInput, match=f"sheet 'June', row 3: this is {mark}"):
        specs(data, plan=PLAN, read_options={"sheet": "June"})
    assert f"though {mark}: sheet 'June', row 3." in read_file("a.xlsx", data, "").left_out[-1]


def test_a_header_may_start_with_an_empty_cell():
    assert [spec.goal for spec in specs(",name\n0,Ann\n1,Bo\n2,Cy\n", goal="Greet ${params}")] == [
        f'Greet {{"column 1":"{n}","name":"{name}"}}' for n, name in enumerate(["Ann", "Bo", "Cy"])
    ]


def test_results_in_a_workbook_stay_text():
    answers = [
        "=1+1",
        "{=A1}",
        "<r>&</r>",
        "a_x0041_\x01b",
        "https://example.com",
        "😀" * 20_000,
        10**20,
        -2.5,
    ]
    data = as_xlsx(RowResult(row=1, status="completed", columns={"=id": "007"}, answer=a) for a in answers)
    assert b"<f" not in zipfile.ZipFile(io.BytesIO(data)).read("xl/worksheets/sheet1.xml")
    rows = read_table("r.xlsx", data).records()
    *short, long, large, number = (row["answer"] for row in rows)
    assert (short, large, number, rows[0]["=id"]) == (answers[:5], str(10**20), "-2.5", "007")
    assert long.endswith("have it whole.]")


def test_columns_fill_the_goal_and_stay_data():
    plan = [{"id": "a", "tool": "say", "args": {"text": "${params.note}"}}]
    fields = {"goal": "Help ${params.Full name}: ${params.note}", "metadata": {"customer": "${params.id}"}}
    first, second = specs(
        "id,Full name,note\n007,Ann,${a} ${params.id}\n8,Bo,\n", **fields, plan=plan, params={"note": "-"}
    )
    assert (first.goal, first.metadata) == ("Help Ann: ${a} ${params.id}", {"customer": "007"})
    assert resolve(first.plan.steps[0].args, {}) == {"text": "${a} ${params.id}"}
    assert second.goal == "Help Bo: -"
    with pytest.raises(InvalidInput, match="Every row would make the same goal"):
        specs(TABLE, goal="Refund {order_id}")
    with pytest.raises(InvalidInput, match="takes no files"):
        specs(TABLE, plan=PLAN, files=["policy.pdf"])


def test_results_keep_the_columns_and_no_text_becomes_a_formula():
    answers = ["=1+1", " @SUM(A1)", "-2+3", "＝A1", "a;=1", -2.5, {"a": 1}]
    rows = [
        RowResult(
            row=n, status="completed", columns={"id": "007", "status": "vip", "=x": "+8613800"}, answer=answer
        )
        for n, answer in enumerate(answers, 1)
    ]
    rows.insert(0, RowResult(row=0, status="deleted"))
    gone, *written = csv.DictReader(io.StringIO(as_csv(rows)))
    assert list(gone.items())[:4] == [("id", ""), ("status", ""), ("'=x", ""), ("goalq_status", "deleted")]
    assert list(written[0].values())[:4] == ["007", "vip", "+8613800", "completed"]
    assert [row["answer"] for row in written] == [
        "'=1+1",
        "' @SUM(A1)",
        "'-2+3",
        "'＝A1",
        "a;=1",
        "-2.5",
        '{"a":1}',
    ]
    assert '"a;=1"' in as_csv(rows)
    assert [json.loads(line)["answer"] for line in as_json_lines(rows).splitlines()] == [None, *answers]
