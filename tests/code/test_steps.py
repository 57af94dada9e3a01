import threading
from datetime import UTC, date, datetime
from decimal import Decimal

import psutil
import pytest
from pydantic import BaseModel

import goalq
from goalq.code import sandbox
from goalq.transcript import Called
from goalq_workers.replay import replay
from tests.support.waiting import until
from tests.workers.conftest import shared_stage, stage  # noqa: F401
from tests.workers.harness import done, note, release, step, until_held

# ruff: noqa: F811

ORDERS = [{"email": f"c{n}@example.com", "days": n * 10} for n in range(7)]
meeting = threading.Barrier(3)


@goalq.tool(effect="read")
def orders(user: str, page: int) -> list[dict]:
    """List a page of a user's orders."""
    note(f"page {page}")
    return ORDERS[(page - 1) * 3 : page * 3]


@goalq.tool(effect="read")
def meet(n: int) -> int:
    """Return once three calls are under way."""
    meeting.wait(20)
    return n


@goalq.tool(effect="read", approval=lambda secret: secret)
def peek(secret: bool) -> str:
    """Read something, with approval if it is secret."""
    note("peek")
    return "seen"


@goalq.tool(effect="read", calls_per_minute=40)
def slow(n: int) -> int:
    """Be rate-limited."""
    note(f"slow {n}")
    return n


class Invoice(BaseModel):
    number: str
    total: Decimal
    due: date


@goalq.tool(effect="read")
def invoices() -> list[Invoice]:
    """List the invoices."""
    return [Invoice(number="007", total=total, due="2031-02-03") for total in ("0.10", "0.20", "9.00")]


MORE_TOOLS = (orders, meet, peek, slow, invoices)
PAGING = """rows, page = [], 1
while found := orders(user=user, page=page):
    rows += found
    page += 1
[r for r in rows if r['days'] > 40]"""


def code(id, text, *tools, **fields):
    return {"id": id, "code": text, "tools": list(tools), **fields}


def test_code_pages_and_filters_and_the_writes_stay_steps(stage):
    handle = stage.submit(
        step("me", args={"value": {"id": "kim"}}),
        code("late", PAGING, "orders", args={"user": "${me.id}"}),
        step("chase", "email", for_each="${late}", args={"to": "${item.email}"}),
    )
    goal = handle.wait(60)
    assert goal.answer == ["sent to c5@example.com", "sent to c6@example.com"]
    assert goal.usage.model_calls == 0
    reads = [entry.args for entry in handle.transcript("late") if isinstance(entry, Called)]
    assert reads == [{"user": "kim", "page": page} for page in (1, 2, 3, 4)]
    assert replay(handle.export()).differences == []


def test_arguments_are_data_and_code_is_never_filled_in(stage):
    text = "'); email(to='x'); ('"
    goal = stage.run(step("a", args={"value": text}), code("b", "[text, '${a}']", args={"text": "${a}"}))
    assert goal.answer == [text, "${a}"]


def test_decimals_and_dates_keep_their_types_from_tools_and_from_other_code(stage):
    summed = "{'total': sum(r['total'] for r in %s), 'pairs': [(r['number'], r['due']) for r in %s]}"
    handle = stage.submit(
        step("rows", "invoices"),
        code("passed", summed % ("rows", "rows"), args={"rows": "${rows}"}),
        code("read", summed % ("invoices()", "invoices()"), "invoices"),
        code("each", "total * 2", for_each="${rows}", args={"total": "${item.total}"}),
        code(
            "last",
            "[a['total'] + b, a['pairs'][0][0], a['pairs'][0][1].weekday(), max(doubled)]",
            args={"a": "${passed}", "b": "${read.total}", "doubled": "${each}"},
        ),
    )
    assert handle.wait(60).answer == ["18.60", "007", 0, "18.00"]
    assert replay(handle.export()).differences == []


def test_code_runs_for_each_item(stage):
    assert stage.run(code("a", "n * n", for_each=[2, 3], args={"n": "${item}"})).answer == [4, 9]


def test_parallel_makes_reads_at_once_and_keeps_their_order(stage):
    assert stage.run(code("a", "parallel(meet, [{'n': n} for n in (3, 1, 2)])", "meet")).answer == [3, 1, 2]


def test_code_that_waits_resumes_with_its_reads_time_and_random_numbers(stage):
    text = """import datetime, random
first = echo(value=[datetime.datetime.now(), random.random()])
peek(secret=True)
first + [datetime.datetime.now().isoformat()]"""
    started = datetime.now(UTC).replace(tzinfo=None)
    handle = stage.submit(code("a", text, "echo", "peek"))
    until(lambda: handle.get().waiting, "the approval")
    handle.approve()
    when, _, again = handle.wait(60).answer
    assert done(handle) == ["echo", "peek"]
    assert started <= datetime.fromisoformat(when) == datetime.fromisoformat(again)
    assert replay(handle.export()).differences == []


def test_reads_keep_their_tools_rate_limit(stage):
    handle = stage.submit(code("a", "[slow(n=1), slow(n=2)]", "slow"))
    goal = handle.wait(60)
    assert goal.answer == [1, 2] and done(handle) == ["slow 1", "slow 2"]
    assert (goal.finished_at - goal.created_at).total_seconds() > 1


def test_code_may_catch_a_tools_error_but_not_a_persons_refusal(stage):
    caught = "try:\n    r = {}\nexcept Exception as error:\n    r = str(error)\nr"
    assert "the source is down" in stage.run(code("a", caught.format("fail()"), "fail")).answer
    handle = stage.submit(code("a", caught.format("peek(secret=True)"), "peek"), max_replans=0)
    until(lambda: handle.get().waiting, "the approval")
    handle.reject()
    assert handle.wait(60).steps[0].error_code == "rejected"


@pytest.mark.parametrize(
    ("text", "error_code", "cause"),
    [
        ("row = dict()\nrow['total']", "bad_code", "line 2 (`row['total']`): KeyError"),
        ("x = 1\nfail()", "tool_error", "line 2 (`fail()`): fail: "),
        ("open('notes.txt').read()", "bad_code", "PermissionError"),
        ("import os\nos.getenv('HOME')", "bad_code", "not supported"),
        ("eval('email')(to='kim')", "bad_code", "email"),
        ("float('nan')", "bad_code", "not a finite number"),
        ("{'a': 1}.keys()", "bad_code", "Make it a list"),
        ("{'to': map(str, [1])}", "bad_code", "holds a map object"),
        ("range(3)", "bad_code", "holds a range"),
        ("import re\n[re.match('a', 'a')]", "bad_code", "holds a re.Match object"),
        ("from itertools import groupby\ndict(groupby('a'))", "bad_code", "Make it a list"),
        ("while True:\n    pass\n1", "code_limit", "of computing"),
        ("[0] * 10**9", "code_limit", "500 MB of memory"),
        ("['x' * 10**6] * 10**4", "code_limit", "20 MB"),
        ("while True:\n    echo()\n1", "code_limit", "5 reads"),
    ],
)
def test_a_failure_names_its_cause_and_harms_no_other_step(stage, monkeypatch, text, error_code, cause):
    monkeypatch.setattr(sandbox, "SECONDS", 0.2)
    monkeypatch.setattr(sandbox, "READS", 5)
    handle = stage.submit(
        code("a", text, "echo", "fail", optional=True), code("b", "6 * 7", depends_on=["a"])
    )
    failed, after = handle.wait(60).steps
    assert (failed.error_code, after.result) == (error_code, 42)
    assert cause in failed.error
    assert "email kim" not in done(handle)


def test_code_whose_interpreter_is_killed_goes_on_in_another(stage):
    handle = stage.submit(code("a", "[echo(value=1), hold(gate='a')]", "echo", "hold"))
    until_held(handle, "a")
    interpreters = [child for child in psutil.Process().children() if child.name() == "monty"]
    for interpreter in interpreters:
        interpreter.kill()
    release(handle, "a")
    assert interpreters and handle.wait(60).answer == [1, "a"]
    assert done(handle) == ["echo", "hold"]


def test_a_plan_with_bad_code_runs_nothing(stage):
    handle = stage.submit(step("a", "email", args={"to": "kim"}), code("b", "x = 1\norders(usr=1)", "orders"))
    goal = handle.wait(60)
    assert goal.status == "failed" and "line 2" in goal.error and done(handle) == []
