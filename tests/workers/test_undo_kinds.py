"""Undos of LangChain tools and child steps, and how each interface reports an undo."""

import base64
import json

from langchain_core.tools import tool as langchain_tool

import goalq as library
from tests.cli.conftest import goalq  # noqa: F401
from tests.http.harness import ok, problem, serving
from tests.support.waiting import until
from tests.workers import test_undo
from tests.workers.harness import step, task
from tests.workers.test_undo import BOOK, FAIL, PAY, UNDONE, writes

SEAT = step("pay", "seat", args={"row": 4})
freed = []


@langchain_tool
def unseat(row: int, result: str) -> None:
    """Give a seat back."""
    freed.append((row, result))


@langchain_tool
def seat(row: int) -> str:
    """Take a seat."""
    return f"T{row}"


MORE_TOOLS = (*test_undo.MORE_TOOLS, library.tool(seat, undo=unseat))


def undone_by(client):
    goal = client.submit(plan=[SEAT, FAIL], max_replans=0).wait(60)
    assert (goal.status, [effect.tool for effect in goal.undone], goal.standing) == ("failed", ["seat"], [])


def test_a_langchain_tool_undoes_another(stage):
    undone_by(stage.client)
    assert freed == [(4, "T4")]


def test_the_write_of_a_child_step_is_undone_and_a_retry_makes_it_again(stage):
    stage.script(planner={"steps": [BOOK]}, subplanner={"steps": [BOOK]}, answer="Done")
    last = step("last", "fail", ["trip"], args={"times": 1})
    handle = stage.submit(task("trip", expand=True), last, max_replans=0)
    assert [effect.step != "trip" for effect in handle.wait(60).undone] == [True]
    handle.retry()
    assert (handle.wait(60).status, writes(handle)) == ("completed", ["book A", "unbook A", "book A"])


def test_http_the_command_line_and_a_notification_list_what_was_undone(stage, goalq):  # noqa: F811
    mail = step("mail", "email", args={"to": "al"})
    steps = mail, BOOK | {"depends_on": ["mail"]}, PAY, FAIL
    by_http, by_command = (stage.submit(*steps, max_replans=0, undo="never") for _ in range(2))
    assert [handle.wait(60).status for handle in (by_http, by_command)] == ["failed"] * 2
    with serving(stage.redis.url) as site:
        path = f"/v1/goals/{by_http.id}"
        problem(site.post(f"{path}/undo", json={"by": 5}), 422)
        ok(site.post(f"{path}/undo"))
        by_http.wait(60)
        listed = [(effect["tool"], effect["undone"]) for effect in ok(site.get(f"{path}/effects"))["effects"]]
    assert listed == [("email", False), ("book", True), ("charge", True)]

    assert goalq("undo", by_command.id, "--redis-url", stage.redis.url).status == 0
    by_command.wait(60)
    shown = goalq("show", by_command.id, "--redis-url", stage.redis.url).out
    assert "Undone: book, charge.\nNot undone: email." in shown
    assert writes(by_http)[1:] == writes(by_command)[1:] == UNDONE

    stage.submit(*steps, max_replans=0, notify={"task": "hear", "queue": "undone"})
    message = json.loads(until(lambda: stage.redis.client.rpop("undone")))
    [[told], *_] = json.loads(base64.b64decode(message["body"]))
    lists = [[effect["tool"] for effect in told[name]] for name in ("undone", "standing")]
    assert (told["status"], lists) == ("failed", [["book", "charge"], ["email"]])
