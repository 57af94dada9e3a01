"""Comparisons that Python would misjudge in silence fail, and all others are Python's own."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from goalq.code import sandbox
from goalq.errors import JobFailed

NOW = datetime(2031, 2, 3, 4, 5, tzinfo=UTC)
VALUES = {
    "day": date(2031, 2, 3),
    "total": Decimal("90.10"),
    "批准": True,
    "texts": ["100", "1", "20"],
    "rows": [{"paid": "1000.00"}, {"paid": "200.00"}],
}


def run(code):
    return sandbox.run(code, VALUES, ["double"], lambda name, args, keywords: 2 * args[0], NOW)


@pytest.mark.parametrize(
    "line",
    [
        "rows[0]['paid'] <= rows[1]['paid']",
        "'1,000.00' < '200'",
        "'0' < rows[0]['paid'] < '200'",
        "max(row['paid'] for row in rows)",
        "max(texts)",
        "min('9', '10')",
        "sorted(rows, key=lambda row: row['paid'], reverse=True)",
        "rows.sort(key=lambda row: row['paid'])",
        "day == '2031-02-03'",
        "[wanted for wanted in ['2031-02-03'] if wanted != day]",
        "total == '90.10'",
        "day in ['2031-02-02', '2031-02-03']",
        "len(texts) == '3'",
        "texts[0] != 100",
        "'说明' and 90.1 == total",
        "sorted((row['paid'], 'a') for row in rows)",
        "min(['$10.00', '$9.00'])",
    ],
)
def test_a_misjudged_comparison_fails_at_its_line(line):
    with pytest.raises(JobFailed, match=r"line 2 .*TypeError: .*Convert") as failure:
        run(f"x = 1\n{line}")
    assert failure.value.code == "bad_code"


@pytest.mark.parametrize(
    "code",
    [
        "[day == '', day != None, total == 'n/a', total == 90, total < 90.5, 批准 == 1, 7 == '8']",
        "['2031-01-09' < '2031-02-01', '007' < '010', '007' == '7', 'a9' < 'a10', 'n' in 'no', 1 in[1]]",
        "[1 < 2 < 3, 3 < 2 < 1 / 0, (1 == 1) == (2 < (1 + (2 > 1))), (n := 2) == 2, 1 in (1, '1')]",
        "[max(texts, key=int), sorted(['b', '10', '9']), min([], default=0), max(1, 2) > min(3, 4)]",
        "sorted([(1, 'b'), (1, 'a'), (0, 'c')], key=lambda pair: pair[0], reverse=True)",
        "a = b = [3, 1, 2]\na.sort(reverse=True)\nb",
        "[sorted(['9', '10']), sorted({'7': 1, '12': 2}.items()), max(['$1.00', '$2.00', '$2.0'])]",
        "max = len\nmax(texts)",
        "def f(n):\r\n    return n == 0 or n > 0 == f(n - 1) - 1\r\n[f(3), f'{1 < 2} {max(1, 2)}']",
        "[double(1) == double(1), max(double(n) for n in (1, 2)), 2 in (double(n) for n in (1, 2))]",
        "(1 <\n  2, '名' + '字' == '名字'[:2], 1, 2) == (True, True, 1, 2)",
    ],
)
def test_any_other_gives_what_python_gives(code):
    *statements, last = code.split("\n") if not code.startswith("(") else [code]
    names = VALUES | {"double": lambda n: 2 * n}
    exec("\n".join(statements), names)
    assert run(code) == eval(last, names)
