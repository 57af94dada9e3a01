"""A goal's doubts, and what became of them, over HTTP and on its page."""

from playwright.sync_api import expect

from tests.web.harness import goal_address
from tests.workers.harness import step

ROLES = ("doubt",)


def test_doubts_are_listed_with_their_outcomes(page, stage):
    steps = [step("a", "email", args={"to": "<b result>"}), step("b", "refund", args={"amount": 42})]
    stage.script(planner={"steps": steps}, doubt={"steps": [step("a", "email", args={"to": "Kim"})]})
    handle = stage.client.submit("Refund Kim and tell her")
    handle.wait(60)
    doubts = page.request.get(f"v1/goals/{handle.id}").json()["doubts"]
    assert [(doubt["kind"], doubt["outcome"]) for doubt in doubts] == [
        ("placeholder", "corrected"),
        ("value", "dismissed"),
    ]
    page.goto(goal_address(handle, tab="plan"))
    expect(page.get_by_role("list", name="Doubts").get_by_role("listitem")).to_contain_text(
        [doubt["message"] for doubt in doubts]
    )
