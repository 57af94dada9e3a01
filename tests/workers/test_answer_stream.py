"""The answer's text arrives as events while a model writes it."""

import asyncio
import threading

import pytest

import goalq
from goalq.store.jobs.answer_text import AnswerText
from goalq.store.jobs.lease import Lease, Offer
from goalq.testing import Raw
from tests.model.wire import stream, wire_call
from tests.support.waiting import until
from tests.workers.harness import step, task


class Reader:
    """Follows a goal as a user would, and lets a script wait until the user has seen some text."""

    def __init__(self):
        self.texts, self.resets = [""], 0
        self._changed = threading.Condition()

    def follow(self, handle):
        for event in handle.events(timeout=60):
            self.take(event)
        return self.texts[-1]

    def take(self, event):
        with self._changed:
            if event.type == "answer.delta":
                self.texts.append(self.texts[-1] + event.data["text"])
            elif event.type == "answer.reset":
                self.texts.append("")
                self.resets += 1
            self._changed.notify_all()

    def until(self, text):
        with self._changed:
            assert self._changed.wait_for(lambda: self.texts[-1] == text, 60), self.texts


@pytest.fixture
def reader():
    return Reader()


def pausing(reader, *pieces):
    """A reply that goes on only once the reader has seen all of it so far."""

    def script(_):
        for count, piece in enumerate(pieces, 1):
            yield piece
            reader.until("".join(pieces[:count]).strip())

    return script


def test_the_answer_call_streams_though_the_model_pauses(stage, reader):
    stage.script(step="done", answer=pausing(reader, "绿茶", " costs ", "4.5."))
    handle = stage.submit(task("a"), task("b"))
    assert reader.follow(handle) == handle.get().answer == "绿茶 costs 4.5."
    assert (reader.texts[1:3], reader.resets) == (["绿茶", "绿茶 costs"], 0)
    assert not any("stream" in request.body for request in stage.calls(handle, "step"))


def test_a_last_task_streams_and_no_task_before_it_does(stage, reader):
    last = pausing(reader, "The ", "end")
    stage.script(step=lambda request: last(request) if request.step == "b" else "first")
    handle = stage.submit(task("a"), task("b", ["a"]))

    async def follow():
        async with goalq.AsyncClient(settings=stage.client.settings) as client:
            async for event in client.handle(handle.id).events(timeout=60):
                reader.take(event)

    asyncio.run(follow())
    assert (reader.texts, handle.get().answer) == (["", "The", "The end"], "The end")


def test_a_planned_goals_only_task_streams(stage, reader):
    stage.script(planner={"steps": [task("a")]}, step=pausing(reader, "Hello", " there"))
    assert reader.follow(stage.client.submit("Greet me")) == "Hello there"


def test_a_retried_call_resets_the_text(stage, reader):
    def broken():
        yield stream({"content": "Wrong start"}, end=()).body
        reader.until("Wrong start")
        raise ConnectionError

    replies = [Raw(body=broken()), "Right"]
    stage.script(step=lambda _: replies.pop(0))
    assert (reader.follow(stage.submit(task("a"))), reader.resets) == ("Right", 1)


def test_words_before_a_tool_call_are_taken_back(stage, reader):
    def aside():
        yield stream({"content": "Let me look."}, end=()).body
        reader.until("Let me look.")
        yield stream({"tool_calls": [wire_call("{}", name="echo", index=0)]}).body

    stage.script(step=lambda request: "Found" if request.turn else Raw(body=aside()))
    reader.follow(stage.submit(task("a")))
    assert reader.texts == ["", "Let me look.", "", "Found"]


def test_a_redone_goal_starts_its_answer_anew(stage, reader):
    stage.script(step="First")
    handle = stage.submit(task("a"))
    handle.wait(60)
    stage.script(step="Second")
    handle.retry("a")
    reader.follow(handle)
    assert reader.texts == ["", "First", "", "Second"]


def test_what_is_missing_is_not_streamed_and_the_replan_resets_the_text(stage, reader):
    def incomplete():
        yield "It is 1.\nMISS"
        reader.until("It is 1.")
        yield "ING: the second"
        yield " number"

    answers = [incomplete(), "It is 1 and 2."]
    stage.script(
        planner={"steps": [step("a", args={"value": 1}, serves="first number")]},
        replanner={"steps": [step("b", args={"value": 2}, serves="second number")]},
        answer=lambda _: answers.pop(0),
    )
    reader.follow(stage.client.submit("Give two numbers"))
    assert reader.texts == ["", "It is 1.", "", "It is 1 and 2."]


def test_notes_and_json_are_not_streamed(stage, reader):
    long = {"value": "word " * 6000}
    stage.script(step="done", answer=lambda request: "notes" if "Purpose" in request.text else "Short.")
    reader.follow(stage.submit(step("a", args=long), task("b")))
    stage.script(step={"total": 1})
    reader.follow(stage.submit(task("a"), output_schema={"type": "object"}))
    assert reader.texts == ["", "Short."]


def test_a_cancelled_goals_events_end_with_its_end(stage, reader):
    cancelled = threading.Event()

    def script(_):
        yield "One"
        assert cancelled.wait(60)
        yield " two"

    stage.script(step=script)
    handle = stage.submit(task("a"))
    next(event for event in handle.events(timeout=60) if event.type == "answer.delta")
    handle.cancel()
    cancelled.set()
    until(lambda: not handle.get().stopping, "the call to end")
    assert list(handle.events())[-1].type == "goal.cancelled"


def test_a_worker_that_lost_its_job_adds_no_text(stage, reader):
    handle, store = stage.submit(task("a"), queue="no-workers"), stage.client.store
    lease = Lease(store, Offer(handle.id, "plan"))
    lease.claim(60, "stalled")
    text = AnswerText(lease)
    text.show("One")
    lease.pause(60, "Another worker will take it.")
    text.show("One two")
    handle.cancel()
    reader.follow(handle)
    assert reader.texts == ["", "One", ""]
