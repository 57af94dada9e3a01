"""A goal with a file, from the form to its streamed answer."""

import threading

from playwright.sync_api import expect

from tests.files.samples import PNG
from tests.web.harness import confirm, expect_status, press, region


def test_a_file_is_attached_in_the_form_and_the_answer_arrives_as_text(page, stage):
    seen = threading.Event()

    def describe(request):
        yield f"<b>{len(request.images)}</b> 张图"
        assert seen.wait(60)
        yield "片"

    stage.script(step=describe)
    page.goto("")
    press(page, "New goal")
    page.get_by_role("textbox", name="Goal").fill("Describe\nit")
    page.get_by_label("Files").set_input_files({"name": "猫.png", "mimeType": "image/png", "buffer": PNG})
    page.get_by_text("More options").click()
    page.get_by_label("Strategy").select_option("react")
    confirm(page, "Submit")
    expect(region(page, "Answer so far")).to_contain_text("<b>1</b> 张图")
    seen.set()
    expect_status(page, "completed")
    expect(region(page, "Answer")).to_contain_text("张图片")
    expect(region(page, "Answer so far")).to_have_count(0)
    expect(region(page, "Files")).to_contain_text("猫.png")
    assert stage.client.get(page.url.rpartition("id=")[2]).goal == "Describe\nit"
