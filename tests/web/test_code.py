"""A step's code on the plan card and in its details."""

from playwright.sync_api import expect

from tests.web.harness import expect_status, goal_address, press

CODE = "tag = '<b>x</b>'\necho(value=tag * 2)"


def test_code_is_shown_as_text_before_it_is_approved_and_with_its_reads(stage, page):
    handle = stage.submit({"id": "sum", "code": CODE, "tools": ["echo"]}, approve_plan=True)
    page.goto(goal_address(handle))
    card = page.locator("article.wait")
    expect(card.locator("pre")).to_have_text(CODE)
    press(card, "Approve")
    expect_status(page, "completed")
    page.goto(goal_address(handle, step="sum"))
    details = page.get_by_role("complementary", name="Step")
    expect(details.locator("pre", has_text="tag * 2")).to_have_text(CODE)
    expect(details.get_by_role("listitem").last).to_contain_text("<b>x</b><b>x</b>")
