"""The reader of tables: layouts, locales and workbooks."""

import csv
import io
import random
import tracemalloc
from datetime import date, datetime, timedelta
from decimal import Decimal

import pytest

from goalq.errors import InvalidInput, LimitExceeded
from goalq.files.options import ReadOptions, parse_options
from goalq.files.tables import read_table
from tests.files.samples import edited, workbook

TABLE = "id,name,amount\n007,Ann,12.5\n008,Bo,3\n009,Cy,4\n"
ROWS = [
    {"id": "007", "name": "Ann", "amount": Decimal("12.5")},
    {"id": "008", "name": "Bo", "amount": 3},
    {"id": "009", "name": "Cy", "amount": 4},
]
CELLS = [list(ROWS[0]), *(list(row.values()) for row in ROWS)]


def records(content, **options):
    return read_table("t.csv", content, ReadOptions(**options)).records()


def column(*cells, **options):
    text = "n;x\n" + "".join(f"{n};{cell}\n" for n, cell in enumerate(cells))
    return [row["x"] for row in records(text, **options)]


@pytest.mark.parametrize(
    ("content", "left_out"),
    [
        (TABLE.replace(",", "|"), None),
        (f"```csv\n{TABLE}```\n", None),
        ("sep=;\n" + TABLE.replace(",", ";").replace(".", ","), None),
        ("Refunds, March\n\n" + TABLE, "line 1 (above the header)"),
        ("Exported,2024-05-01,\nBy,Kim,\n" + TABLE, "line 1, 2 (above the header)"),
        (TABLE.replace("\n007", "\n,,EUR\n007"), "line 2 (a row of units)"),
        (TABLE + "Total:,,19.5\n", "line 5 (a row of totals)"),
        (TABLE + ",,19.5\n", "line 5 (a row of totals)"),
        (
            TABLE.replace("009", "小计,,15.5\n009") + "小计,,4\n合 计,,19.5\n",
            "line 4, 6, 7 (a row of totals)",
        ),
        (TABLE + "Razem,,19.5\n", "line 5 (a row of totals)"),
        (TABLE + "制表人：王芳,审核人：李四\n", "line 5 (a note below the table)"),
        (TABLE.replace("\n007", "\n---,---,---\n007") + "(3 rows)\n", "line 6 (a note below the table)"),
        (TABLE.replace("007", "\u202d007\u202c") + "\x1a", None),
        (TABLE + "\nSource: the shop\n", "line 6 (a note below the table)"),
    ],
)
def test_what_is_not_a_row_is_named(content, left_out):
    table = read_table("t.csv", content)
    assert (table.records(), table.left_out) == (ROWS, [f"Not read as rows: {left_out}."] if left_out else [])


@pytest.mark.parametrize(
    ("content", "message", "options", "rows"),
    [
        ("1,Ann\n2,Bo\n", "line 1: this looks like data", {"header_row": 0}, [["1", "Ann"], ["2", "Bo"]]),
        ("Ann,a@b.cn\n", "line 1: this looks like data", {"header_row": 0}, [["Ann", "a@b.cn"]]),
        (
            "A,2024-03-01\nB,2024-03-02\n",
            "line 1: this looks like data",
            {"header_row": 0},
            [["A", "2024-03-01"], ["B", "2024-03-02"]],
        ),
        (
            "By,Kim\n\nid,n\na,1\n",
            "line 1: this could be the header, and so could 3",
            {"header_row": 3},
            [["a", "1"]],
        ),
        ("a;b, EUR\nx;1,5\n", "could have ',' or ';' between", {"separator": ";"}, [["x", "1,5"]]),
        (
            'a,b,c\n1,x,"big\n2,y,27"\n',
            "line 2: a quote joins it to line 3",
            {"separator": ","},
            [["1", "x", "big\n2,y,27"]],
        ),
    ],
)
def test_two_readings_are_refused_until_the_caller_chooses(content, message, options, rows):
    with pytest.raises(InvalidInput, match=message):
        read_table("t.csv", content)
    assert read_table("t.csv", content, ReadOptions(**options)).rows == rows


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        (
            'id\ttext\n1\t"Hi\n2\tb\n3\tTV 27"\n4\td\n',
            [["1", '"Hi'], ["2", "b"], ["3", 'TV 27"'], ["4", "d"]],
        ),
        ('id\ttext\n1\t"Hi" she said\n', [["1", '"Hi" she said']]),
        ('id\ttext\n1\t"two\nlines"\n2\t"27"""\n', [["1", "two\nlines"], ["2", '27"']]),
        ('id,address\n1,"High St\nLondon, UK"\n', [["1", "High St\nLondon, UK"]]),
        (",name\n0,Ann\n1,Bo\n", [["0", "Ann"], ["1", "Bo"]]),
        ("name,2023,2024\nTotal,1,2\nShell,3,4\n", [["Total", "1", "2"], ["Shell", "3", "4"]]),
        ("name,n,sum\nA,1,5\nTotal,1,7\nB,2,2\n", [["A", "1", "5"], ["Total", "1", "7"], ["B", "2", "2"]]),
        ('id,n\n="007",1\n', [["007", "1"]]),
        ("name,n\nAnn,1\nBo,2\nSumner,3\n", [["Ann", "1"], ["Bo", "2"], ["Sumner", "3"]]),
        ("name,n\nAnn,1\nBo,2\nTotal Gas,4\n", [["Ann", "1"], ["Bo", "2"], ["Total Gas", "4"]]),
        ("name,n\n" + "Ann,1\n" * 5 + "Bo,5\n", [["Ann", "1"]] * 5 + [["Bo", "5"]]),
        pytest.param(f"id,note\n1,{'x' * 140_000}\n", [["1", "x" * 140_000]], id="long cell"),
    ],
)
def test_every_row_is_kept(content, rows):
    assert read_table("t.txt", content).rows == rows


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.200", "2,5"], [1200, Decimal("2.5")]),
        (["1,200", "0.10", "n/a", ""], [1200, Decimal("0.10"), None, None]),
        (["(1.50)", "2-", "−3", "１２", "1.2E+3"], [Decimal("-1.50"), -2, -3, 12, 1200]),
        (["$1,234.50", "-$3", "1,23,456"], [Decimal("1234.50"), -3, 123456]),
        (["01/02/2024", "13/02/2024"], [date(2024, 2, 1), date(2024, 2, 13)]),
        (["2024年3月1日", "1 Mar 2024 2:05 PM"], [datetime(2024, 3, 1), datetime(2024, 3, 1, 14, 5)]),
        (["No", "是", "TRUE"], [False, True, True]),
        *(
            (ids, ids)
            for ids in (
                ["007", "12"],
                ["1" * 18],
                ["+8613800138000"],
                ["12E3"],
                ["1.23457E+17"],
                ["NO"],
                ["5%"],
                ["10²"],
            )
        ),
    ],
)
def test_a_column_has_one_reading(cells, values):
    assert [*map(repr, column(*cells))] == [*map(repr, values)]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (
            ["950", "25.000"],
            "line 3: 'x' is '25.000', which could be 25 or 25000. Give the read option decimal",
        ),
        (["1,5", "2.5"], "line 3: 'x' is '2.5', but another row has '1,5'"),
        (["01/02/2024"], "could be 2024-02-01 or 2024-01-02. Give the read option date_order"),
        (["$1", "€1"], "line 3: 'x' is '€1', but another row has '\\$1'"),
    ],
)
def test_a_column_with_two_readings_is_refused(cells, message):
    with pytest.raises(InvalidInput, match=message):
        column(*cells)


@pytest.mark.parametrize(
    "given", [{"encoding": "hex"}, {"separator": "ab"}, {"header_row": -1}, {"sheets": "a"}]
)
def test_a_bad_option_is_named(given):
    with pytest.raises(InvalidInput, match=f"^a.csv has .*{next(iter(given))}"):
        parse_options(given, "a.csv")


LOCALES = {
    # The separator, decimal mark, grouping, date, booleans, encoding and some words.
    "en_US": (",", ".", ",", "{0.month}/{0.day}/{0.year}", "TRUE FALSE", "cp1252", 'Ann O\'Neil "Bo" a,b'),
    "en_GB": (",", ".", ",", "{0:%d/%m/%Y}", "Yes No", "utf-8-sig", "Zoë a;b two\nlines"),
    "de_DE": (";", ",", ".", "{0:%d.%m.%Y}", "WAHR FALSCH", "cp1252", "Müller Köln Größe"),
    "de_CH": (";", ".", "'", "{0:%d.%m.%Y}", "WAHR FALSCH", "utf-8", "Zürich Genève"),
    "fr_FR": (";", ",", "\u202f", "{0:%d/%m/%Y}", "VRAI FAUX", "utf-8", "Hélène Orléans"),
    "pt_BR": (",", ",", ".", "{0:%d/%m/%Y}", "VERDADEIRO FALSO", "utf-8", "João Simões"),
    "ru_RU": (";", ",", "\xa0", "{0:%d.%m.%Y}", "ИСТИНА ЛОЖЬ", "cp1251", "Иван Москва"),
    "zh_CN": (",", ".", ",", "{0.year}/{0.month}/{0.day}", "是 否", "gbk", "张三 北京 已发货"),
    "ja_JP": ("\t", ".", ",", "{0.year}年{0.month}月{0.day}日", "TRUE FALSE", "utf-16", "田中 東京"),
}


@pytest.mark.parametrize("locale", LOCALES)
def test_a_table_in_any_locale_is_read_back_equal_or_refused(locale):
    separator, mark, group, day, truth, encoding, words = LOCALES[locale]
    rng, refused = random.Random(locale), 0
    for _ in range(60):
        places, grouping = rng.choice([0, 1, 2, 2, 3]), rng.choice(["", ","])
        rows = [
            {
                "id": f"0{rng.randrange(999)}",
                "name": rng.choice(words.split(" ")),
                "amount": Decimal(rng.randrange(-(10 ** rng.randrange(6)), 10 ** rng.randrange(1, 9))).scaleb(
                    -places
                ),
                "due": date(2024, 1, 1) + timedelta(rng.randrange(366)),
                "paid": rng.random() < 0.5,
            }
            for _ in range(rng.choice([1, 2, 5, 20]))
        ]
        writer = csv.DictWriter(text := io.StringIO(), rows[0], delimiter=separator, quoting=rng.randrange(2))
        writer.writeheader()
        for row in rows:
            amount = f"{row['amount']:{grouping}f}".translate({ord("."): mark, ord(","): group})
            paid = truth.split()[not row["paid"]]
            writer.writerow(row | {"amount": amount, "due": day.format(row["due"]), "paid": paid})
        data = text.getvalue().encode(encoding)
        for stated in {}, {"encoding": encoding}:
            try:
                assert records(data, **stated) == rows
            except InvalidInput as error:
                assert "could be" in str(error)
                refused += bool(stated)
        order = "mdy" if locale == "en_US" else "dmy"
        assert records(data, encoding=encoding, decimal=mark, date_order=order) == rows
    assert refused < 30


@pytest.mark.parametrize(("amount", "quantity"), [("1,250.5", 1200), ("1.250,5", Decimal("1.2"))])
def test_a_column_with_two_readings_follows_a_number_that_shows_both_marks(amount, quantity):
    assert records(f"amount;quantity\n{amount};1,200\n3;950\n")[0]["quantity"] == quantity
    with pytest.raises(InvalidInput, match="could be"):
        records("version;quantity\n1.5;1.200\n3;950\n")


@pytest.mark.parametrize("label", ["Total amount", "Invoice total", "本页合计"])
def test_a_row_that_adds_up_under_a_longer_label_is_a_total(label):
    assert read_table("a.csv", f"name,n\nAnn,5\nBo,6\n{label},11\n").not_rows == {4: "a row of totals"}


@pytest.mark.parametrize("last", ["Invoice total,11,3", "Total,11 kg,"])
def test_totals_that_do_not_all_add_up_are_refused(last):
    with pytest.raises(InvalidInput, match=r"line 4: .* starts a row of totals"):
        read_table("a.csv", f"name,n,price\nAnn,5,2\nBo,6,4\n{last}\n")


@pytest.mark.parametrize(
    "save", [lambda rows: workbook(S=rows), lambda rows: "\n".join(f"{a},{b}" for a, b in rows)]
)
@pytest.mark.parametrize(
    ("name", "cells", "read", "said"),
    [
        ("Due date", [45366, 45367], ["2024-03-15", "2024-03-16"], "45366 is 2024-03-15"),
        ("下单日期", ["2024-03-01", 45366.5], ["2024-03-01", "2024-03-15 12:00:00"], "read as dates"),
        ("Date", [45366, "Amount", 45000], ["2024-03-15", "Amount", "45000"], "read as dates"),
        ("Invoice", ["2024-03-01", 45000], ["2024-03-01", "45000"], "may be 2023-03-15"),
        *((name, [45366], ["45366"], "") for name in ("Amount", "Paid to date", "Balance at due date")),
    ],
)
def test_a_count_of_days_is_a_date_only_under_a_name_for_dates(save, name, cells, read, said):
    table = read_table("t", save([["id", name], *(["a", cell] for cell in cells)]))
    assert [row[1] for row in table.rows] == read
    assert [said in sentence for sentence in table.left_out] == [True] * bool(said)


@pytest.mark.parametrize(
    ("value", "style", "text", "said"),
    [
        (7, {"num_format": '"INV-"0000'}, "INV-0007", ""),
        (123456, {"num_format": "000\\-0000"}, "012-3456", ""),
        (110101199003074000, {}, "1.10101199003074E+17", ""),
        (5, {"num_format": "[$€-407]0.00"}, "5", "signs of their formats: €"),
        (5, {"num_format": '0 "USD"'}, "5", "signs of their formats: USD"),
        (5, {"font_strikeout": True}, "5", "though struck out: sheet 'S', row 2"),
        ("https://example.com", {}, "https://example.com", "addresses of its links"),
        ("=1+1", {}, "#NOT_CALCULATED!", "no saved value"),
        *((45366, {"num_format": built_in}, "2024-03-15", "") for built_in in (14, 31, 57, 58)),
    ],
)
def test_what_a_format_shows_is_read_or_named(value, style, text, said):
    data = workbook(
        lambda book, sheet: sheet.write("B2", value, book.add_format(style)), S=[["id", "x"], ["a"]]
    )
    table = read_table("t.xlsx", data)
    assert table.rows == [["a", text]]
    assert [said in sentence for sentence in table.left_out] == [True] * bool(said)


def test_a_web_page_that_is_named_as_a_workbook_is_refused():
    with pytest.raises(InvalidInput, match="holds HTML"):
        read_table("a.xls", b"<html><table><tr><td>a</td></tr></table></html>")


def test_short_rows_under_a_wide_header_are_not_padded_past_the_limit():
    with pytest.raises(LimitExceeded, match="too many cells"):
        records(",".join(f"c{n}" for n in range(5000)) + "\na" * 5000, separator=",", header_row=1)


def test_a_workbook_gives_what_its_cells_show():
    def finish(book, sheet):
        sheet.write(1, 0, 7, book.add_format({"num_format": "000"}))
        sheet.merge_range("B2:B3", "Ann")
        sheet.write_formula("F2", "=1/0", None, "#DIV/0!")
        sheet.write_comment("A1", "Checked")

    rows = [
        [*"abcdef"],
        [None, None, 1.234, date(2024, 2, 1), True],
        ["x", None, 0.1 + 0.2, None, False, "=1+1"],
    ]
    data = edited(
        workbook(finish, S=rows),
        "xl/worksheets/sheet1.xml",
        lambda xml: xml.replace(b"1+1</f><v>0</v>", b"1+1</f>"),
    )
    table = read_table("upload", data)
    assert [list(row.values()) for row in table.records()] == [
        ["007", "Ann", Decimal("1.234"), date(2024, 2, 1), True, "#DIV/0!"],
        ["x", "Ann", Decimal("0.3"), None, False, "#NOT_CALCULATED!"],
    ]
    assert ["formulas" in table.left_out[0], "comments" in table.left_out[1]] == [True, True]


def test_the_sheet_is_the_only_table_or_the_one_that_is_named():
    table = read_table("t.xlsx", workbook(Notes=[["Read me"]], Data=CELLS))
    assert (table.records(), table.left_out) == (ROWS, ["These sheets were not read: 'Notes'."])
    two = workbook(May=[["a", "b"], [1, 2]], June=CELLS)
    with pytest.raises(InvalidInput, match="tables in the sheets 'May', 'June'"):
        records(two)
    with pytest.raises(InvalidInput, match="no sheet 'July'"):
        records(two, sheet="July")
    assert records(two, sheet="june") == read_table("t", two, wanted=["Amount"]).records() == ROWS


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (
            lambda: edited(workbook(S=CELLS), "xl/styles.xml", lambda xml: xml + b" " * 110_000_000),
            "limit is 100 MB",
        ),
        (lambda: workbook(S=[["x" * 30_000] * 100] * 40), "limit is 100 MB"),
        (lambda: workbook(lambda _, sheet: sheet.write("XFD1048576", 1), S=CELLS), "stray cell"),
    ],
    ids=["a large part", "one text in every cell", "a far cell"],
)
def test_a_workbook_that_unpacks_too_far_is_refused_before_it_is_unpacked(make, message):
    data = make()
    tracemalloc.start()
    try:
        with pytest.raises(LimitExceeded, match=message):
            read_table("t.xlsx", data)
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("data", "message"),
    [(workbook(S=CELLS)[:2000], "damaged"), (b"\xd0\xcf\x11\xe0" + bytes(600), "password")],
    ids=["cut", "locked"],
)
def test_a_workbook_that_cannot_be_opened_says_why(data, message):
    with pytest.raises(InvalidInput, match=message):
        read_table("t.xlsx", data)
