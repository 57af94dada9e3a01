"""Prompts, export and erasure on the page."""

import json

from playwright.sync_api import expect

from goalq.testing import call
from tests.web.harness import confirm, goal_address, press, region
from tests.workers.harness import step, task


def test_a_person_reads_prompts_exports_and_erases(page, stage):
    stage.script(
        planner={"steps": [step("look", args={"value": 1}), task("a", ["look"])]},
        step=lambda request: "done" if request.turn else call("echo", value="<b>茶</b>"),
    )
    handle = stage.client.submit("Find the <i>tea</i>")
    handle.wait(60)
    page.goto(goal_address(handle, step="a"))
    region(page, "Step").get_by_role("button", name="What it was told").last.click()
    unfolded = page.get_by_role("dialog").locator(".call-made[open]")
    expect(unfolded.locator("summary").first).to_contain_text("Call 2 step · scripted · 4 messages")
    expect(unfolded.locator("li").last).to_contain_text("<b>茶</b>")
    confirm(page, "Close")

    press(page.locator(".heading"), "Prompts")
    expect(unfolded).to_contain_text("Find the <i>tea</i>")
    page.keyboard.press("Escape")

    with page.expect_download() as download:
        press(page, "Export")
    assert json.loads(download.value.path().read_bytes()) == handle.export()

    press(page, "Erase")
    confirm(page, "Erase")
    expect(page).to_have_url(page.url.partition("#")[0] + "#/")
    assert (stage.client.list().goals, stage.client.list_erasures()[0].goals) == ([], 1)


def test_an_erased_goal_leaves_every_page_that_shows_it(page, stage):
    first = stage.client.submit("Secret turn", plan=[step("a")]).wait(60)
    second = stage.client.submit("Later turn", plan=[step("a")], follows=first.id).wait(60)
    asking, decided = (
        stage.client.submit(f"Secret {name}", plan=[step("a", "refund", args={"amount": 500})])
        for name in "ab"
    )
    assert [handle.wait(60).status for handle in (asking, decided)] == ["waiting"] * 2
    later, waiting = page.context.new_page(), page.context.new_page()
    for tab, address in (page, goal_address(first)), (later, goal_address(second)), (waiting, "#/waiting"):
        tab.goto(address)
        expect(tab.locator("main")).to_contain_text("Secret")
    decided.approve()
    expect(waiting.locator("main")).to_contain_text("Approved")
    press(waiting, "Edit arguments")
    expect(waiting.get_by_role("dialog")).to_contain_text("Secret a")

    for goal in (first, asking, decided):
        stage.client.delete(goal.id)
    for tab in (page, later, waiting):
        expect(tab.locator("html")).not_to_contain_text("Secret")
    assert "Secret" not in page.title()
    expect(page.get_by_role("alert")).to_contain_text("erased")
    expect(later.locator(f"a[href*='{first.id}']")).to_have_count(0)


def test_a_person_erases_a_whole_conversation(page, stage):
    first = stage.run(step("a"))
    second = stage.run(step("a"), follows=first.id)
    stage.run(step("a"), follows=second.id)
    page.goto(goal_address(second))
    press(page, "Erase")
    page.get_by_label("Erase the whole conversation").check()
    confirm(page, "Erase")
    expect(page).to_have_url(page.url.partition("#")[0] + "#/")
    assert stage.client.list_erasures()[0].goals == 3
