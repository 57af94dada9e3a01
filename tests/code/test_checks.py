from decimal import Decimal

import pytest
from pydantic import BaseModel

import goalq
from goalq.plan import Plan, Step
from goalq.tools.toolbox import Toolbox
from goalq_planner.checks.plans import check_given_plan


class Order(BaseModel):
    id: str
    total: Decimal
    note: str | None


@goalq.tool(effect="read")
def orders(user: str, page: int = 1) -> list[Order]:
    """List a user's orders."""


@goalq.tool
def refund(order: str):
    """Pay an order back."""


odd = goalq.tool_from_schema(
    "mail-search", "Search.", {"properties": {"from": {"type": "string"}}}, lambda **_: [], effect="read"
)
TOOLBOX = Toolbox.of(orders, refund, odd)


def faults(code, toolbox=TOOLBOX, **fields):
    step = Step(id="a", code=code, **{"tools": ["orders", "mail-search"], "args": {"user": "kim"}} | fields)
    return " ".join(
        f"{fault.kind}: {fault.message}" for fault in check_given_plan(Plan(steps=[step]), toolbox)
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("y = (1 +", "line "),
        ("y = nope", "`nope`"),
        ("import pandas", "`pandas`. Use only datetime"),
        ("y = re.escape(user)", "Import it"),
        ("y = ${user}", 'pass it in "args"'),
        ("del x", "'del'"),
        ("y = orders(usr=user)", "`usr`"),
        ("y = orders(page=2)", "`user`"),
        ("y = orders(user=user, page='two')", "incorrect"),
        ("y = orders(user=user)[0]['totl']", "totl"),
        ("refund(order='1')", "only read tools"),
    ],
)
def test_a_fault_names_its_line_before_anything_runs(line, cause):
    found = faults(f"x = 1\n{line}\n1")
    assert found.startswith("bad_code") and cause in found
    assert "line 2" in found or line.endswith("+")


@pytest.mark.parametrize("code", ["user + nope", "[n for n in user", "(yield user)"])
def test_one_expression_is_checked_too(code):
    assert faults(code, tools=[]).startswith("bad_code")


@pytest.mark.parametrize(
    "code", ["x = 1", "print(user)", "if user:\n    1\nelse:\n    2", "# nothing", "user.sort()"]
)
def test_code_with_no_result_is_refused(code):
    assert "last line must be an expression" in faults(code)


@pytest.mark.parametrize(
    "code",
    [
        "import re\nre.match('k', user).group(0)",
        "rows = orders(user)\nfor row in rows:\n    row['late'] = True\n[row['late'] for row in rows]",
        "orders(user=user)[0]['note'].upper()",
        "mail_search(**{'from': user})",
        "parallel(orders, [{'user': user}])",
        "list(map(int, ['1']))",
        "'${not.a.reference}'",
        "while True:\n    pass\n1",
    ],
)
def test_code_that_may_work_passes(code):
    assert faults(code) == ""


def test_code_is_given_only_read_tools_and_usable_names():
    assert "only read tools" in faults("1", tools=["refund"])
    assert 'List it in "tools"' in faults("orders(user=user)", tools=[])
    assert "cannot be the name of a variable" in faults("1", args={"order id": 1})
    assert "code_and_more" in faults("1", tool="orders")


def test_code_is_checked_where_the_tools_are_not_known():
    assert faults("orders(anything=user)", None) == ""
    assert "`ordrs`" in faults("ordrs(user=user)", None)
