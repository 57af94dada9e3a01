import asyncio
from collections import defaultdict
from decimal import Decimal

import pytest
from pydantic import BaseModel

import goalq
from goalq.testing import call, replay
from goalq.tools.errors import BadTool
from tests.support.waiting import until
from tests.workers.harness import done, gates, held, note, release, step, task, until_held

keys = defaultdict(list)
broken = set()


def made(what):
    current = goalq.current_call()
    note(what)
    keys[current.goal_id, what.split()[0]].append(current.idempotency_key)
    if (current.goal_id, what) in broken or what in current.metadata.get("broken", ()):
        raise ValueError(f"{what} is down")
    if what in current.metadata.get("slow", ()):
        assert gates[current.goal_id, what].wait(60)


class Booking(BaseModel):
    id: str


async def unbook(result: Booking):
    made(f"unbook {result.id}")


@goalq.tool(undo=unbook)
def book(room: str = "A") -> Booking:
    """Book a room."""
    made(f"book {room}")
    return Booking(id=room)


def void(amount, **others):
    assert (type(amount), others) == (Decimal, {"result": "paid", "fee": 0})
    made(f"void {amount}")


@goalq.tool(effect="idempotent", undo=void)
def charge(amount: Decimal, fee: int = 0):
    """Charge a card."""
    made(f"charge {amount}")
    return "paid"


@goalq.tool
def ship():
    """Ship the parcel."""
    made("ship" if note("try") > goalq.current_call().metadata.get("ship_fails", 0) else 1 / 0)


@goalq.tool(approval=True, timeout=0.2)
def release_seat(seat: int):
    """Give a seat back."""
    made(f"release {seat} {goalq.current_call().secrets.get('token', '')}".strip())


@goalq.tool(undo=release_seat)
def take_seat(seat: int):
    """Take a seat."""
    made(f"take {seat}")


MORE_TOOLS = (book, charge, ship, take_seat)
BOOK, PAY = step("book", "book"), step("pay", "charge", ["book"], args={"amount": "9.5"})
FAIL = step("last", "fail", ["pay"])
UNDONE = ["book A", "charge 9.5", "void 9.5", "unbook A"]


def writes(handle):
    return [what for what in done(handle) if what not in ("fail", "try", "hold", "echo")]


def ordered(stage, *steps, **fields):
    handle = stage.submit(*steps, **{"max_replans": 0, **fields})
    return handle, handle.wait(60)


def tools(effects):
    return [effect.tool for effect in effects]


def test_a_failed_goal_is_undone_newest_first_and_a_retry_does_it_again_under_new_keys(stage):
    handle, goal = ordered(stage, BOOK, PAY, step("ship", "ship", ["pay"]), metadata={"ship_fails": 1})
    assert (goal.status, goal.error_code, writes(handle)) == ("failed", "step_failed", UNDONE)
    assert (tools(goal.undone), goal.standing, stage.calls(handle)) == (["book", "charge"], [], [])
    assert [effect.undone for effect in handle.effects()] == [True, True, False]
    assert [event.type for event in handle.events()][-3:] == ["tool.returned", "tool.undone", "goal.failed"]
    assert handle.preview_retry().steps == ["book", "pay", "ship"]
    handle.retry()
    assert (handle.wait(60).status, writes(handle)) == (
        "completed",
        [*UNDONE, "book A", "charge 9.5", "ship"],
    )
    assert [len(set(keys[handle.id, name])) for name in ("book", "charge")] == [2, 2]
    assert replay(handle.export()).differences == []
    with pytest.raises(goalq.Conflict, match="no failure"):
        handle.retry()


def test_the_writes_of_tasks_and_items_are_undone_and_one_idempotent_effect_once(stage):
    turns = [call("book", room="T"), call("charge", amount=1), call("charge", amount=1), "Done"]
    stage.script(step=lambda request: turns[request.turn])
    items = step("rooms", "book", ["t"], for_each=["x", "y"], args={"room": "${item}"})
    handle, goal = ordered(stage, task("t"), items, step("last", "fail", ["rooms"]), max_parallel=1)
    assert writes(handle)[5:] == ["unbook y", "unbook x", "void 1", "unbook T"]
    assert (len(goal.undone), goal.standing) == (5, [])


@pytest.mark.parametrize(("undo", "told"), [("auto", ["book", "charge"]), ("never", [])])
def test_the_replanner_is_told_what_giving_up_would_undo(stage, undo, told):
    stage.script(replanner={"give_up": "No way."})
    mail = step("mail", "email", args={"to": "al"})
    handle, goal = ordered(stage, mail, BOOK | {"depends_on": ["mail"]}, PAY, FAIL, undo=undo, max_replans=1)
    listed = stage.calls(handle, "replanner")[0].text.partition("Giving up undoes")[2]
    assert [name for name in ("email", "book", "charge") if f"- {name} " in listed] == told
    assert tools(goal.undone) == told


def test_a_retry_splits_a_step_anew_if_its_input_was_undone(stage):
    stage.script(answer="Done")
    items = step("rooms", "book", for_each=["x"], args={"room": "${item}${book.id}"})
    handle, _ = ordered(stage, BOOK, items, step("last", "fail", ["rooms"], args={"times": 1}))
    handle.retry()
    assert handle.wait(60).status == "completed"
    assert writes(handle) == ["book A", "book xA", "unbook xA", "unbook A", "book A", "book xA"]


@pytest.mark.parametrize(("verdict", "then"), [("approve", ["void 9.5", "unbook A"]), ("reject", [])])
def test_it_stops_and_asks_at_a_later_write_that_has_no_undo(stage, verdict, then):
    later = step("more", "book", ["ship"], args={"room": "B"})
    handle, goal = ordered(
        stage, BOOK, PAY, step("ship", "ship", ["pay"]), later, step("x", "fail", ["more"])
    )
    (asked,) = goal.waiting
    assert (goal.status, goal.undoing, asked.kind, goal.error_code) == (
        "waiting",
        True,
        "undo",
        "step_failed",
    )
    assert "ship({}) came after" in asked.reason and writes(handle)[3:] == ["book B", "unbook B"]
    with pytest.raises(goalq.Conflict, match="stopped already"):
        handle.cancel()
    getattr(handle, verdict)(asked.id)
    goal = handle.wait(60)
    assert (goal.status, writes(handle)[5:]) == ("failed", then)
    assert tools(goal.standing) == (["ship"] if then else ["book", "charge", "ship"])


def test_a_cancel_lets_the_call_under_way_end_and_undoes_it_too(stage):
    handle = stage.submit(BOOK, PAY, FAIL, metadata={"slow": ["charge 9.5"]})
    until(lambda: "charge 9.5" in done(handle))
    handle.cancel()
    handle.cancel()
    assert (handle.get().undoing, writes(handle)) == (True, UNDONE[:2])
    with pytest.raises(goalq.Conflict, match="is undoing"):
        handle.retry()
    release(handle, "charge 9.5")
    assert (handle.wait(60).status, writes(handle)) == ("cancelled", UNDONE)


def test_a_deadline_undoes_and_erasure_does_not(stage):
    late = stage.submit(BOOK, step("nap", "sleep", ["book"], args={"seconds": 600}), deadline_seconds=1)
    erased = stage.submit(BOOK, held("wait", ["book"]))
    until_held(erased, "wait")
    stage.client.delete(erased.id)
    assert (late.wait(60).error_code, writes(late)) == ("deadline_exceeded", ["book A", "unbook A"])
    assert writes(erased) == ["book A"]


def test_a_failed_undo_waits_for_a_person_and_says_what_stands(stage):
    handle = stage.submit(BOOK, PAY, held("wait", ["pay"], then_fail=True), max_replans=0)
    broken.update({(handle.id, "void 9.5"), (handle.id, "unbook A")})
    release(handle, "wait")
    (asked,) = handle.wait(60).waiting
    assert asked.kind == "undo_failed" and "void 9.5 is down" in asked.reason
    assert 'still stand: charge({"amount":"9.5","fee":0}), book(' in asked.reason.replace('": ', '":')
    broken.remove((handle.id, "void 9.5"))
    handle.approve(asked.id)
    handle.approve(handle.wait(60).waiting[0].id, result="by phone")
    goal = handle.wait(60)
    assert (goal.status, goal.standing, writes(handle)[2:]) == ("failed", [], ["void 9.5"] * 2 + ["unbook A"])
    assert len(set(keys[handle.id, "void"])) == 1


def test_an_undo_that_is_a_tool_needs_no_approval_and_can_have_an_unknown_outcome(stage):
    seat = step("pay", "take_seat", args={"seat": 4})
    handle, goal = ordered(stage, seat, FAIL, metadata={"slow": ["release 4"]})
    (asked,) = goal.waiting
    assert (asked.kind, asked.tool, asked.args) == ("unknown_outcome", "release_seat", {"seat": 4})
    handle.approve(asked.id, result=None)
    assert (tools(handle.wait(60).undone), writes(handle)) == (["take_seat"], ["take 4", "release 4"])


def test_ask_and_a_spent_budget_wait_first_and_a_retry_goes_on_instead(stage):
    stage.script(step="Done", answer="Done")
    asks, goal = ordered(stage, BOOK, PAY, FAIL, undo="ask")
    assert ([asked.kind for asked in goal.waiting], writes(asks)) == (["undo"], UNDONE[:2])
    asks.approve()
    assert (asks.wait(60).status, writes(asks)) == ("failed", UNDONE)
    poor, goal = ordered(stage, BOOK, task("t", ["book"]), max_model_calls=0)
    assert "budget" in goal.waiting[0].reason
    poor.retry(max_model_calls=5)
    assert (poor.wait(60).status, writes(poor)) == ("completed", ["book A"])


@pytest.mark.parametrize(("last", "status"), [(FAIL, "failed"), (step("last", after=["pay"]), "completed")])
def test_an_ended_goal_is_undone_on_request_once(stage, last, status):
    handle, before = ordered(stage, BOOK, PAY, last, undo="never")
    assert writes(handle) == UNDONE[:2]

    async def undo():
        async with goalq.AsyncClient(stage.redis.url) as client:
            await client.handle(handle.id).undo(by="kim")

    asyncio.run(undo())
    goal = handle.wait(60)
    handle.undo()
    assert (handle.wait(60).status, goal.error, writes(handle)) == (status, before.error, UNDONE)
    assert [(made.action, made.by) for made in handle.get().decisions] == [("undo", "kim")]


def test_an_undo_has_the_goals_secrets_or_is_refused(stage):
    seat, secrets = step("pay", "take_seat", args={"seat": 4}), {"token": "s3cret-value"}
    failed, _ = ordered(stage, seat, FAIL, secrets=secrets)
    ended, _ = ordered(stage, seat, secrets=secrets)
    with pytest.raises(goalq.GoalqError, match="token"):
        ended.undo()
    ended.undo(secrets=secrets)
    ended.wait(60)
    assert writes(failed) == writes(ended) == ["take 4", "release 4 s3cret-value"]


def test_undo_is_refused_for_a_goal_that_runs_or_has_nothing_to_undo(stage):
    handle = stage.submit(held("wait"))
    with pytest.raises(goalq.Conflict, match="Cancel it"):
        handle.undo()
    handle.cancel()
    assert handle.get().status == "cancelled"
    with pytest.raises(goalq.Conflict, match="nothing to undo"):
        handle.undo()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"undo": lambda order: None}, "takes 'order'. It can take: amount, result"),
        ({"undo": lambda: None, "effect": "read"}, "nothing to undo"),
        ({"undo": "void"}, "must be a function"),
    ],
)
def test_an_undo_that_could_not_run_is_refused_where_it_is_defined(options, words):
    with pytest.raises(BadTool, match=words):
        goalq.tool(lambda amount: None, name="pay", **options)
