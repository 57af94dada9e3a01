"""Sleeps, signals and conditions on a goal's page."""

from playwright.sync_api import expect

from tests.web.harness import complaint, confirm, goal_address, node, press, region
from tests.workers.harness import step


def test_a_signal_is_sent_from_the_page_and_the_graph_shows_the_branch_that_it_rules_out(stage, page):
    name = "<b>包裹/A-1?</b>"
    handle = stage.submit(
        step("carrier", "wait_for", args={"signal": name, "timeout_seconds": 3 * 86_400}),
        step("refund", when="not ${carrier.found}"),
        step("tell", after=["refund"]),
        step("remind", "sleep", args={"until": "2090-06-15T12:00:00Z"}),
    )
    page.goto(goal_address(handle, step="tell"))
    waits = region(page, "Waits")
    expect(waits).to_contain_text(f"carrier waits for the signal {name} until")
    expect(waits).to_contain_text("remind sleeps until Jun 1")
    expect(region(page, "Progress")).to_contain_text("remind has been sleeping")
    expect(node(page, "refund")).to_contain_text("if not ${carrier.found}")

    press(waits, "Send signal")
    page.get_by_role("textbox").fill("{found}")
    confirm(page, "Send")
    expect(complaint(page)).to_contain_text("not valid JSON")
    page.get_by_role("textbox").fill('{"found": true, "id": 12345678901234567890}')
    confirm(page, "Send")
    expect(region(page, "Step")).to_contain_text("the condition of refund is false")
    expect(waits).not_to_contain_text("carrier")
    assert handle.step("carrier").result == {"found": True, "id": 12345678901234567890}

    page.goto(goal_address(handle, step="carrier"))
    press(region(page, "Step"), "Replace signal")
    page.get_by_role("textbox").fill('"mended"')
    confirm(page, "Send")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert stage.run(step("a", "wait_for", args={"signal": name})).answer == "mended"
