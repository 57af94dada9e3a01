"""A conversation on the page."""

import threading

from playwright.sync_api import expect

from tests.web.harness import confirm, expect_status, goal_address, press, region
from tests.workers.harness import held, release, step, task, until_held


def test_a_chain_is_one_thread_and_takes_a_message(page, stage):
    stage.script(step=lambda request: "退到卡里了" if "<b>卡</b>" in request.text else "Refunded")
    first = stage.client.submit("我的壶在哪？", plan=[step("a", args={"value": "Lost, sorry."})])
    second = stage.client.submit(
        "Then refund it", plan=[held("a"), task("b", ["a"])], follows=first.wait(60).id
    )
    until_held(second, "a")
    page.goto(goal_address(first))
    said = region(page, "Conversation").locator(".value")
    expect(said).to_have_text(["我的壶在哪？", "Lost, sorry.", "Then refund it"])
    region(page, "Conversation").get_by_role("link", name="open").click()
    expect_status(page, "running")

    press(page, "Send a message")
    page.get_by_role("dialog").get_by_role("textbox").fill("退到<b>卡</b>里")
    confirm(page, "Send")
    expect(region(page, "Conversation")).to_contain_text("no model has read it")
    release(second, "a")
    expect(said).to_have_text(
        ["我的壶在哪？", "Lost, sorry.", "Then refund it", "退到<b>卡</b>里", "退到卡里了"]
    )
    expect(region(page, "Conversation")).not_to_contain_text("no model has read it")


def test_answers_are_markdown_and_an_arriving_one_is_followed(page, stage):
    more, end = threading.Event(), threading.Event()

    def written(_):
        yield "# Report\n\n" + "A line.\n\n" * 80
        assert more.wait(60)
        yield "Another.\n\n" * 80 + "**The last** line. " + "And so on. " * 10
        assert end.wait(60)

    stage.script(step=written)
    first = stage.run(step("a", args={"value": "- It is **lost**."}))
    page.goto(goal_address(stage.submit(task("a"), follows=first.id)))
    expect(region(page, "Conversation").locator("strong")).to_have_text("lost")
    expect(region(page, "Conversation").locator("ul > li")).to_have_css("display", "list-item")
    expect(region(page, "Answer so far").locator("h3")).to_have_text("Report")
    region(page, "Answer so far").scroll_into_view_if_needed()
    more.set()
    expect(region(page, "Answer so far").locator("strong")).to_be_in_viewport()
    end.set()
    expect_status(page, "completed")
