"""The page tells a partial goal from a complete one."""

from playwright.sync_api import expect

from tests.web.harness import goal_address
from tests.workers.harness import step


def test_a_partial_goal_says_what_is_missing(page, stage):
    handle = stage.submit(step("a"), expect={"calls": ["email"]}, max_replans=0)
    handle.wait(60)
    page.goto(goal_address(handle))
    expect(page.locator("main")).to_contain_text("partial: something was not done")
    expect(page.locator("main")).to_contain_text("missing call: email")
    page.goto("/")
    expect(page.locator("main")).to_contain_text("partial: missing call: email")
