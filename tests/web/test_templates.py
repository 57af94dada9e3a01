from playwright.sync_api import expect

from tests.web.harness import confirm, press
from tests.workers.harness import step


def test_a_suggestion_is_read_accepted_and_deleted(page, stage):
    for who in ("Kim", "<b>Lee", "Mei"):
        stage.script(planner={"steps": [step("a", "email", args={"to": who})]})
        stage.client.submit(f'Mail "{who}"').wait(60)
    page.goto("")
    page.get_by_role("link", name="Templates").click()
    expect(page.locator("section.card")).to_contain_text("recorded calls of 3 goals")
    expect(page.get_by_text('Mail "<b>Lee"')).to_be_visible()
    press(page, "Accept")
    expect(page.locator("dialog")).to_contain_text('"to": "${params.to}"')
    confirm(page, "Accept")
    expect(page.get_by_text("No recent goals recur")).to_be_visible()

    goal = stage.client.submit('Mail "Ann"').wait(60)
    assert (goal.answer, stage.calls(goal)) == ("sent to Ann", [])
    press(page, "Delete")
    confirm(page, "Delete")
    expect(page.get_by_text("No templates yet")).to_be_visible()
    page.goto(f"#/goal?id={goal.id}")
    expect(page.locator(".heading")).to_contain_text(f"template {goal.template}")
