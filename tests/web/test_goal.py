"""Following one goal: its graph, its timeline and its steps."""

import json
import re
import threading
from itertools import combinations

from playwright.sync_api import expect

import goalq
from goalq.testing import call
from tests.support.waiting import free_port, until
from tests.web.harness import goal_address, node, press, region, served
from tests.workers.harness import done, held, release, step, task, until_held, until_status

MARKUP = "<img src=x onerror=alert(1)><b>&amp;</b>"


@goalq.tool(effect="read", retries=0)
def complain(text: str):
    """Fail with this text."""
    raise ValueError(text)


@goalq.tool(effect="read")
def save(name: str):
    """Save a file."""
    return goalq.save_artifact(name, MARKUP, "text/html")


MORE_TOOLS = (complain, save)
SETTINGS = {
    "flower_url": "http://127.0.0.1:5555/",
    "tables": {"models": {"scripted": {"prices": {"input": 1000, "output": 1000, "currency": "CNY"}}}},
}


def shown_status(page):
    return page.locator(".heading .badge")


def critical_rows(page):
    return page.locator("a.row.critical .name")


def bars(page, step_id):
    return page.locator("a.row").filter(has=page.get_by_title(step_id, exact=True)).locator(".track i")


def kinds(spans):
    return spans.evaluate_all("spans => spans.map(span => span.dataset.kind)")


def test_submit_a_goal_watch_a_replan_and_approve_a_step(page, stage):
    pay = step("pay", "refund", ["price"], args={"amount": 250})
    stage.script(
        planner={"steps": [held("price", then_fail=True), step("spare", after=["price"]), pay]},
        replanner={
            "steps": [step("mirror", args={"value": 7}), step("price", after=["mirror"])],
            "remove": ["spare"],
        },
    )
    page.goto("/")
    press(page, "New goal")
    page.get_by_role("textbox", name="Goal").fill("查价格，然后退款")
    press(page, "Submit")

    expect(page.get_by_role("heading", level=1)).to_have_text("查价格，然后退款")
    expect(node(page, "price")).to_have_attribute("data-status", "in_progress")
    expect(page.locator(".node")).to_have_count(3)
    handle = stage.client.handle(page.url.rpartition("id=")[2])
    release(handle, "price")

    replan = page.locator(".change", has_text="v2 Replanned")
    expect(replan.locator(".cause")).to_contain_text(re.compile("price failed.*failed after the gate"))
    expect(replan.locator(".edit")).to_contain_text(["addedmirror", "replacedprice", "removedspare"])
    for step_id, mark in {"mirror": "added v2", "price": "replaced v2", "spare": "removed v2"}.items():
        expect(node(page, step_id).locator(".mark")).to_have_text(mark)
    expect(node(page, "pay")).to_have_attribute("data-status", "blocked")
    assert done(handle, "refund 250") == []

    press(page, "Approve")
    expect(shown_status(page)).to_have_text("completed")
    expect(region(page, "Answer").locator(".value")).to_have_text("250")
    assert done(handle, "refund 250") == ["pay"]
    # The failed attempt is still in the timeline, and on the path that led to the end.
    expect(critical_rows(page)).to_have_text(["price", "mirror", "pay"])
    assert kinds(bars(page, "price")) == ["queued", "failed", "queued", "running"]
    expect(bars(page, "pay").and_(page.locator("[data-kind=person]"))).to_have_count(1)

    press(page, "v2 Replanned")
    expect(page.locator(".focused .node:not(.edited) b")).to_have_text(["pay"])


def test_a_plan_that_arrives_in_pieces_is_one_version(page, stage):
    seen = threading.Event()

    def planner(_):
        yield f'{{"steps": [{json.dumps(step("early"))}, '
        assert seen.wait(60)
        yield f"{json.dumps(step('late', after=['early']))}]}}"

    stage.script(planner=planner)
    page.goto(goal_address(stage.client.submit("Plan slowly")))
    expect(node(page, "early")).to_have_attribute("data-status", "completed")
    expect(shown_status(page)).to_have_text("planning")
    seen.set()
    expect(shown_status(page)).to_have_text("completed")
    expect(page.locator(".change .edit")).to_have_text(["addedearly, late"])
    expect(page.locator(".mark")).to_have_count(0)


def test_the_critical_path_is_the_one_that_took_longest(page, stage):
    long_chain = [step("a", after=["start"]), step("b", after=["a"]), step("c", after=["b"])]
    handle = stage.submit(
        step("start"), held("slow", ["start"]), *long_chain, step("end", after=["slow", "c"])
    )
    until_status(handle, "c", "completed")
    page.goto(goal_address(handle))
    expect(region(page, "Progress")).to_contain_text("slow has been running for")
    expect(critical_rows(page)).to_have_text(["start", "slow"])

    release(handle, "slow")
    expect(shown_status(page)).to_have_text("completed")
    expect(critical_rows(page)).to_have_text(["start", "slow", "end"])
    expect(page.locator(".node.critical b")).to_have_text(["start", "slow", "end"])
    press(page, "critical path")
    expect(page.locator("a.row")).to_have_count(3)
    press(page, "slowest")
    expect(page.locator("a.row .name").first).to_have_text("slow")


def test_queueing_is_told_from_running_and_from_waiting_for_a_dependency(page, stage):
    handle = stage.submit(held("first"), step("second"), step("third", after=["first"]), max_parallel=1)
    until_held(handle, "first")
    page.goto(goal_address(handle))
    expect(region(page, "Progress")).to_contain_text(
        re.compile("first has been running.*second has been queued")
    )
    found = {name: kinds(bars(page, name)) for name in ("first", "second", "third")}
    assert found == {"first": ["queued", "running"], "second": ["queued"], "third": []}


def test_a_goal_that_no_worker_takes_says_so(page, stage):
    page.goto(goal_address(stage.submit(step("a"), queue="gpu")))
    expect(region(page, "Progress")).to_contain_text("No worker has taken it yet")
    expect(page.locator(".path i")).to_have_attribute("data-kind", "queued")


def test_a_step_shows_its_transcript_tokens_cost_and_task(page, stage):
    stage.script(step=lambda request: "茶是 4.5 元" if request.turn else call("echo", value="茶"))
    handle = stage.submit(step("free"), task("查价/1", ["free"]))
    report = handle.wait(60).step("查价/1")
    tokens = report.usage.prompt_tokens + report.usage.completion_tokens
    page.goto(goal_address(handle))
    expect(region(page, "Cost")).to_contain_text("查价/1 accounts for 100%")
    node(page, "查价/1").click()

    panel = region(page, "Step")
    expect(panel.locator(".transcript b")).to_have_text(["Model", "Call echo", "echo returned", "Model"])
    expect(panel.locator(".transcript .value").last).to_have_text("茶是 4.5 元")
    expect(panel.locator(".facts")).to_contain_text(f"{tokens:,}: {report.usage.prompt_tokens:,} in")
    cost = re.search(r"([\d.]+) CNY for 2 model calls", panel.locator(".facts").inner_text())
    assert abs(float(cost[1]) - tokens / 1000) < 0.006
    flower = panel.get_by_role("link", name="Open in Flower")
    expect(flower).to_have_attribute("href", f"http://127.0.0.1:5555/task/{report.task_id}")


def test_markup_stays_text(page, stage):
    stage.script(step=MARKUP)
    steps = [
        {"id": MARKUP, "task": MARKUP},
        step("bad", "complain", args={"text": MARKUP}, optional=True),
        step("file", "save", args={"name": "report.html"}),
        step("mail", "email", [MARKUP, "bad", "file"], args={"to": MARKUP}, approval=True),
    ]
    handle = stage.client.submit(MARKUP, plan={"steps": steps}, metadata={MARKUP: MARKUP})
    handle.wait(60)

    def shows_as_text(*places):
        for place in places:
            expect(place.first).to_contain_text(MARKUP)
        assert page.locator("img").count() == 0

    page.goto("/")
    shows_as_text(page.locator(".goals .line"), page.locator(".chip"))
    page.goto(goal_address(handle, step=MARKUP))
    shows_as_text(
        page.locator("h1"), page.locator(".wait dd"), page.locator(".node b"), page.locator("a.row")
    )
    shows_as_text(region(page, "Result"), region(page, "Transcript"))
    node(page, "bad").click()
    shows_as_text(region(page, "Error"), page.locator(".step .call"), region(page, "Transcript"))
    press(page, "Approve")
    shows_as_text(region(page, "Answer"))
    with page.expect_download() as saving:
        page.get_by_role("button", name="report.html").click()
    assert saving.value.path().read_text() == MARKUP


def test_200_steps_fit_a_wide_and_a_narrow_window_without_overlap(page, stage):
    fan = [step(f"抓取{n}", after=["start"]) for n in range(180)]
    chain = [step(f"c{n}", after=[f"c{n - 1}" if n else "start"]) for n in range(18)]
    handle = stage.submit(
        step("start"), *fan, *chain, held("end", ["start", "c17", "抓取0"]), approve_plan=True
    )
    handle.wait(60)
    page.goto(goal_address(handle))
    expect(page.locator("a.row")).to_have_count(200)
    measure = "nodes => nodes.map(node => node.getBoundingClientRect().toJSON())"
    for width in (1280, 380):
        page.set_viewport_size({"width": width, "height": 900})
        until(
            lambda width=width: all(
                box["right"] <= width for box in page.locator(".node").evaluate_all(measure)
            )
        )
        boxes = page.locator(".node").evaluate_all(measure)
        assert len(boxes) == 200
        assert not any(overlap(a, b) for a, b in combinations(boxes, 2))
        assert boxes[0]["bottom"] < boxes[1]["top"] < boxes[-2]["bottom"] < boxes[-1]["top"]
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator(".node b").evaluate_all("names => names.every(b => b.scrollWidth <= b.clientWidth)")


def overlap(a, b):
    return (
        a["left"] < b["right"]
        and b["left"] < a["right"]
        and a["top"] < b["bottom"]
        and b["top"] < a["bottom"]
    )


def test_parts_stand_between_their_whole_and_its_input(page, stage):
    each = step("each", for_each="${list}", args={"value": "${item}"})
    handle = stage.submit(step("list", args={"value": [1, 2]}), each)
    part = next(found.id for found in handle.wait(60).steps if found.parent)
    page.goto(goal_address(handle))
    expect(node(page, "each")).to_contain_text("2 child steps")
    heights = [node(page, name).bounding_box()["y"] for name in ("list", part, "each")]
    assert heights[0] < heights[1] < heights[2]
    press(page, "without")
    expect(page.locator(".node b")).to_have_text(["list", "each"])


def test_dark_follows_the_system(page):
    page.goto("/")
    brightness = "Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])"
    assert page.evaluate(brightness) > 200
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(brightness) < 50


def test_the_page_outlasts_a_restart_of_the_server(page, stage):
    handle, port = stage.submit(held("a"), step("b", after=["a"])), free_port()
    with served(stage.client.settings, port) as address:
        page.goto(address + goal_address(handle))
        expect(bars(page, "a")).to_have_count(2)
    release(handle, "a")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    with served(stage.client.settings, port):
        expect(shown_status(page)).to_have_text("completed")
        expect(critical_rows(page)).to_have_text(["a", "b"])
        expect(page.get_by_role("alert")).to_be_hidden()
        assert kinds(bars(page, "a")) == ["queued", "running"]
        expect(page.locator(".change")).to_have_count(1)
