"""The Overview, and the filters that it leads to."""

import pytest
from playwright.sync_api import expect

from tests.web.harness import confirm, expect_status, goal_address, press, region
from tests.workers.harness import step, task

PRICED = {"prices": {"input": 1, "output": 1, "currency": "CNY"}}
SETTINGS = {"tables": {"usage": {"metadata": ["customer"]}, "models": {"scripted": PRICED}}}
DEAR = "<b>王芳</b>, a=b"


@pytest.fixture(scope="module")
def goals(shared_stage):
    shared_stage.script(step="Done", answer="Done")
    submit = shared_stage.client.submit
    submit("Dear", plan=[task("a")], metadata={"customer": DEAR, "total": 100.0}).wait(60)
    submit("Partial", plan=[step("a")], expect={"calls": ["email"]}, max_replans=0).wait(60)
    return submit("Failed", plan=[step("a", "fail")], max_replans=0, metadata={"customer": 7}).wait(60)


def titles(page):
    return page.locator("td.about > a")


@pytest.mark.parametrize("width", [1280, 360])
def test_each_figure_leads_to_its_goals(page, goals, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto("")
    page.get_by_role("link", name="Overview").click()
    expect(region(page, "Goals by outcome")).to_contain_text("3 goals")
    assert page.evaluate("document.documentElement.scrollWidth") == width
    for card, link, found in [
        ("Goals by outcome", ": 1 partial", ["Partial"]),
        ("Cost by day", "CNY", ["Failed", "Partial", "Dear"]),
        ("Causes of failure", goals.error_code, ["Failed"]),
        ("Causes of partial", "expect_unmet", ["Partial"]),
        ("Dearest by customer", DEAR, ["Dear"]),
        ("Tools that fail most", "fail 1 error", ["Failed"]),
    ]:
        page.goto("#/overview")
        region(page, card).get_by_role("link", name=link).click()
        expect(titles(page)).to_have_text(found)
    page.get_by_role("link", name="failing tool fail").click()
    expect(titles(page)).to_have_count(3)


def test_a_chip_finds_its_goal_and_esc_clears_the_filter(page, goals):
    page.goto("")
    page.get_by_role("link", name="total=100.0").click()
    expect(titles(page)).to_have_text(["Dear"])
    page.get_by_label("Metadata").press("Escape")
    expect(titles(page)).to_have_count(3)
    expect(page.get_by_label("Metadata")).to_be_focused()


def test_the_focus_stays_when_a_dialog_closes(page, goals):
    page.goto(goal_address(goals))
    press(page, "Follow up")
    page.get_by_role("dialog").press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.get_by_role("button", name="Follow up")).to_be_focused()


def test_the_focus_stays_near_a_button_that_its_dialog_took_away(page, stage, goals):
    handle = stage.submit(step("a", "fail", args={"times": 1}), max_replans=0)
    handle.wait(60)
    page.goto(goal_address(handle))
    press(page, "Retry")
    confirm(page, "Retry")
    expect_status(page, "completed")
    expect(page.locator(".heading:focus-within")).to_be_visible()
    stage.client.delete(handle.id)


def test_erased_customers_come_after_those_with_a_name(page, stage, goals):
    stage.script(step="Done", answer="Done")
    stage.run(task("a"), task("b"), metadata={"customer": "gone"})
    stage.client.delete(metadata={"customer": "gone"})
    page.goto("#/overview")
    expect(region(page, "Dearest by customer").locator(".line")).to_have_text([DEAR, "7", "(erased)"])
