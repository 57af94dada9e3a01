from pathlib import Path

from playwright.sync_api import expect

from tests.web.harness import confirm, press
from tests.workers.harness import step


def test_a_batch_is_followed_retried_cancelled_and_downloaded(page, stage):
    params = {"name": "string", "failures": "integer", "amount": "integer"}
    steps = [
        step("a", "fail", args={"times": "${params.failures}"}),
        step("b", "refund", ["a"], args={"amount": "${params.amount}"}),
    ]
    rows = [
        {"name": "<b>王芳</b>", "failures": 0, "amount": 5},
        {"name": "Ann", "failures": 1, "amount": 6},
        {"name": "Bo", "failures": 0, "amount": 500},
    ]
    plan = {"goal": "Refund ${params.name}", "params": params, "steps": steps}
    stage.client.submit_batch(rows, plan=plan, max_replans=0, max_tokens=9000).wait(60)

    page.goto("")
    page.get_by_role("link", name="Batches").click()
    page.get_by_role("link", name="Refund ${params.name}").click()
    expect(page.locator("th")).to_contain_text(["name", "failures", "amount"])
    expect(page.locator("tbody tr").first.locator(".cell")).to_contain_text(["<b>王芳</b>", "0", "5"])
    page.get_by_role("link", name="Row 2").click()
    page.get_by_role("link", name="row 2 of its batch").click()
    expect(page.locator(".batch")).to_contain_text("2 of 3 rows ended · 1 failed · 1 waiting")
    press(page, "failed 1")
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.locator("tbody")).to_contain_text("the source is down")

    press(page, "Retry rows")
    confirm(page, "Retry")
    expect(page.get_by_role("button", name="completed 2")).to_be_visible()
    press(page, "Cancel batch")
    confirm(page, "Cancel batch")
    expect(page.locator(".batch .badge")).to_have_text("cancelled")
    expect(page.get_by_role("progressbar")).to_have_attribute("aria-valuenow", "3")

    with page.expect_download() as download:
        press(page, "Download CSV")
    lines = Path(download.value.path()).read_text(encoding="utf-8-sig").splitlines()
    assert [line.split(",")[3] for line in lines] == ['"status"', '"completed"', '"completed"', '"cancelled"']


def test_a_retry_empties_a_shared_cap_and_raises_each_rows(page, stage):
    stage.script(step="Done")
    batch = stage.client.submit_batch(
        [{"n": 1}], "Go ${params.n}", strategy="react", max_tokens=1, row_max_tokens=1
    )
    assert batch.wait(60).status == "failed"
    page.goto(f"#/batches?id={batch.id}")
    press(page, "Retry rows")
    page.get_by_label("Max tokens, all rows").fill("")
    page.get_by_label("Max tokens, each row").fill("100000")
    confirm(page, "Retry")
    expect(page.locator(".batch .badge")).to_have_text("completed")
    assert batch.get().max_tokens is None


def test_a_phone_scrolls_the_rows_and_keeps_a_short_value_on_one_line(page, stage):
    row = {"n": 1, "date": "2026-03-01", "order": "A-100", "note": "The parcel arrived damaged. " * 5}
    batch = stage.client.submit_batch([row], "Go ${params.n}", plan=[step("a")])
    page.set_viewport_size({"width": 360, "height": 800})
    page.goto(f"#/batches?id={batch.id}")
    expect(page.locator(".cell > div")).to_have_count(4)
    heights = [cell.bounding_box()["height"] for cell in page.locator(".cell > div").all()]
    assert heights[0] == heights[1] == heights[2] < heights[3]
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_batches_are_listed_in_pages(page, stage):
    for number in range(51):
        stage.client.submit_batch([{"n": number}], "List ${params.n}", name=f"No. {number}", queue="unserved")
    page.goto("#/batches")
    expect(page.locator("td.about > a")).to_have_text([f"No. {number}" for number in range(50, 0, -1)])
    page.get_by_role("link", name="Older").click()
    expect(page.locator("td.about > a").first).to_have_text("No. 0")
