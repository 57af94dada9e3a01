"""Picking files and their read options in the forms."""

import os
from pathlib import Path

from playwright.sync_api import expect

from goalq.files.tables import read_table
from tests.files.samples import workbook
from tests.web.harness import confirm, expect_status, press, region

BOOK = workbook(May=[["name", "n"], ["Ann", 1]], June=[["name", "n"], ["@Bo", 2]])


def test_a_file_keeps_its_name_and_what_was_not_read_is_shown(page, stage, tmp_path):
    stage.script(step="done")
    (path := tmp_path / 'a "q".xlsx').write_bytes(b"not yet")
    page.goto("")
    press(page, "New goal")
    page.get_by_role("textbox", name="Goal").fill("Sum it")
    page.get_by_label("Files").set_input_files(path)
    page.get_by_label("Files").evaluate("picker => picker.files[0].text()")
    path.write_bytes(BOOK)
    os.utime(path, (0, 10**9))
    page.get_by_text("More options").click()
    page.get_by_label("Strategy").select_option("react")
    page.get_by_text("Read options").click()
    page.get_by_label("Sheet").fill("May")
    press(page, "Submit")
    expect(page.get_by_role("alert")).to_contain_text('a "q".xlsx has changed')
    page.get_by_label("Files").set_input_files(path)
    confirm(page, "Submit")
    expect_status(page, "completed")
    expect(region(page, "Files")).to_contain_text("""a "q".xlsx: These sheets were not read: 'June'.""")


def test_a_batch_is_submitted_from_a_workbook_and_downloaded_as_one(page, stage):
    stage.script(planner={"steps": [{"id": "a", "task": "Greet"}]}, step="=1+1", answer="=1+1")
    page.goto("#/batches")
    press(page, "New batch")
    page.get_by_label("Rows, as").set_input_files({"name": "r.xlsx", "mimeType": "", "buffer": BOOK})
    page.get_by_label("Each row's goal").fill("Greet ${params.name}")
    press(page, "Submit")
    expect(page.get_by_role("alert")).to_contain_text("tables in the sheets 'May', 'June'")
    page.get_by_text("Read options").click()
    page.get_by_label("Sheet").fill("June")
    confirm(page, "Submit")
    expect(page.locator(".batch .badge")).to_have_text("completed")
    with page.expect_download() as download:
        press(page, "Download xlsx")
    (row,) = read_table("r.xlsx", Path(download.value.path()).read_bytes()).records()
    assert (row["name"], row["answer"]) == ("@Bo", "=1+1")
