"""Attachments and tools' images, from the caller to the model."""

import base64

import pytest

import goalq
from goalq.testing import call, replay
from goalq_planner.prompting.truncate import DEFAULT_CHARS
from tests.files.samples import JPEG, PNG, pdf
from tests.model.strict_openai import StrictOpenAI
from tests.model.wire import refusal
from tests.workers.harness import done, step, task


@goalq.tool(effect="read")
def size_of(name: str):
    """Measure an artifact."""
    return len(goalq.load_artifact(name))


@goalq.tool(effect="read")
def draw(form: str):
    """Draw a chart."""
    if form == "artifact":
        return f"Saved as {goalq.save_artifact('chart.png', PNG)}."
    encoded = base64.b64encode(PNG).decode()
    return {"bytes": PNG, "nested": {"pages": [PNG]}, "url": f"data:image/png;base64,{encoded}"}[form]


MORE_TOOLS = (size_of, draw)
SETTINGS = {
    "tables": {
        "models": {
            "blind": {"vision": False},
            "refusing": {},
            "responses": {"api": "responses"},
            "json": {"tool_mode": "json"},
        }
    }
}
FILES = {"价格.csv": "商品,价格\n绿茶,4.5\n".encode("utf-16"), "bill.pdf": pdf("Total 12"), "cat.png": PNG}


def test_files_reach_the_planner_steps_and_tools(stage):
    plan = {"steps": [step("size", "size_of", args={"name": "cat.png"}), task("read", ["size"])]}
    stage.script(planner=plan, step=StrictOpenAI(lambda _: "done"))
    handle = stage.client.submit("Check the bill", files=FILES)
    goal = handle.wait(60)
    (planned,), (read,) = stage.calls(goal, "planner"), stage.calls(goal, "step")
    for request in (planned, read):
        assert all(part in request.text for part in ("绿茶,4.5", "Total 12", "cat.png"))
    assert (planned.images, read.images, goal.step("size").result) == ([], [PNG], len(PNG))
    assert {file.name: handle.artifact(file.name) for file in goal.artifacts} == FILES


def test_a_task_that_names_a_file_is_shown_that_one_and_can_ask_for_another(stage):
    stage.script(step=lambda request: "done" if request.turn else call("read_result", name="$file:b.jpg"))
    goal = stage.run({"id": "a", "task": "Describe a.png"}, files={"a.png": PNG, "b.jpg": JPEG})
    assert [request.images for request in stage.calls(goal)] == [[PNG], [PNG, JPEG]]


def test_a_task_that_names_none_of_several_files_gets_samples_and_can_read_on(stage):
    def reply(request):
        first = "Draw a chart" in request.text.rpartition("Your task")[2] and not request.turn
        return call("read_result", name="$file:b.csv") if first else "done"

    stage.script(step=reply, answer="done")
    files = {f"{n}.csv": ("id,sum\n" + "".join(f"{n}{i},{i}\n" for i in range(600))).encode() for n in "abc"}
    tasks = [{"id": "sum", "task": "Total A.csv"}, {"id": "draw", "task": "Draw a chart"}]
    calls = stage.calls(stage.run(*tasks, files=files))
    (total,), (draw, read_on) = ([c.text for c in calls if c.step == each["id"]] for each in tasks)
    assert "a599" in total and "b0" not in total
    assert all(f"{n}0" in draw and f"{n}599" not in draw for n in "abc") and "b599" in read_on
    (alone, _) = stage.calls(stage.run(tasks[1], files=files))
    assert all(f"{n}599" in alone.text for n in "abc")


def test_a_long_file_is_paged(stage):
    more = call("read_result", name="$file:log.txt", offset=99_990)
    stage.script(step=lambda request: request.observations[0] if request.turn else more)
    goal = stage.run(task("a"), files={"log.txt": b"line\n" * 20_000 + b"the end"})
    assert "the end" in goal.answer
    assert len(stage.calls(goal)[0].text) < DEFAULT_CHARS + 1000


def test_a_file_without_text_is_left_to_tools(stage):
    stage.script(step=lambda request: request.text)
    assert "a.pdf needs a password" in stage.run(task("a"), files={"a.pdf": pdf("a", password="x")}).answer


@pytest.mark.parametrize(
    ("form", "model"),
    [("artifact", "scripted"), ("bytes", "responses"), ("nested", "json"), ("url", "scripted")],
)
def test_a_tools_image_reaches_the_model_as_an_image(stage, form, model):
    def looker(request):
        if request.turn or request.step == "later":
            return "done"
        return call("draw", form=form) if request.tools else {"action": "draw", "arguments": {"form": form}}

    stage.script(step=StrictOpenAI(looker))
    drawn = step("drawn", "draw", ["own"], args={"form": form})
    goal = stage.run(task("own"), drawn, task("later", ["drawn"]), model=model)
    assert [request.images for request in stage.calls(goal)] == [[], [PNG], [PNG]]
    assert not any("iVBOR" in request.text for request in stage.calls(goal))


def test_an_attached_image_for_a_model_that_cannot_see_fails_before_any_step(stage):
    handle = stage.submit(step("a", "email", args={"to": "al"}), task("b", ["a"]), files=FILES, model="blind")
    goal = handle.wait(60)
    assert (goal.error_code, "cat.png" in goal.error) == ("no_vision", True)
    assert (done(handle), stage.calls(goal)) == ([], [])


def test_a_refused_attachment_stops_the_goal_and_a_tools_image_does_not(stage):
    def text_only(request):
        if request.images:
            return refusal("image_url is only supported by certain models.")
        return request.text if request.turn else call("draw", form="bytes")

    stage.script(step=text_only)
    attached = stage.run(task("a"), files=FILES, model="refusing")
    assert (attached.error_code, attached.replans, len(stage.calls(attached))) == ("no_vision", 0, 1)
    assert "You cannot see images" in stage.run(task("a"), model="refusing").answer


def test_an_idempotency_key_covers_the_files_content(stage):
    def submit(data):
        return stage.submit(step("a"), files={"a.txt": data}, idempotency_key="with-files")

    assert submit(b"one").id == submit(b"one").id
    with pytest.raises(goalq.IdempotencyConflict):
        submit(b"two")


def test_a_goal_with_files_and_a_tools_image_replays(stage):
    stage.script(step=lambda request: "done" if request.turn else call("draw", form="bytes"))
    handle = stage.submit(task("a"), files=FILES)
    handle.wait(60)
    assert replay(handle.export()).differences == []


def test_a_schedule_takes_no_files(stage):
    with pytest.raises(goalq.InvalidInput, match="schedule"):
        stage.client.schedule("Read it", cron="0 9 * * *", files={"a.txt": b"a"})
