"""A goal's writes on its page, their undo, and the wait for a key."""

from playwright.sync_api import expect

from tests.web.harness import confirm, goal_address, press, region
from tests.workers import test_undo
from tests.workers.harness import step
from tests.workers.test_undo import BOOK, writes

MORE_TOOLS = test_undo.MORE_TOOLS


def test_writes_are_listed_in_order_and_undone_once_a_person_has_seen_what_stands(stage, page):
    handle = stage.submit(BOOK, step("tell", "email", ["book"], args={"to": "<b>al"}), concurrency_key="k")
    page.goto(goal_address(handle))
    listed = region(page, "Writes").get_by_role("listitem")
    expect(listed).to_contain_text(["book book(", "<b>al"])
    press(region(page, "Writes"), "Undo")
    confirm(page, "Undo")
    card = page.locator("article.wait")
    expect(card).to_contain_text("came after the writes that can be undone")
    behind = stage.submit(step("a"), concurrency_key="k")
    other = page.context.new_page()
    other.goto(goal_address(behind))
    expect(region(other, "Progress")).to_contain_text(f"It waits for goal {handle.id}")
    other.close()
    press(card, "Undo")
    expect(listed).to_contain_text([") undone", ") done, not undone"])
    assert writes(handle) == ["book A", "email <b>al", "unbook A"]
