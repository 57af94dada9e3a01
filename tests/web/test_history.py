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
