"""What a person does in the page: decisions, control, filters and keys."""

import threading
from uuid import uuid4

from playwright.sync_api import expect
from pydantic import SecretStr

import goalq
from goalq.testing import call
from tests.support.waiting import until
from tests.web.harness import confirm, expect_status, goal_address, node, press, region, served
from tests.workers.harness import done, held, release, step, task, until_held, until_status

BEYOND_A_DOUBLE = 12345678901234567891
never = threading.Event()


@goalq.tool(timeout=0.05)
def wire():
    """Send money, and get no reply in time."""
    never.wait(2)


MORE_TOOLS = (wire,)
SETTINGS = {"ask_user": True}


def refund(step_id="pay", amount=250):
    return step(step_id, "refund", args={"amount": amount})


def test_large_integers_are_shown_and_edited_exactly(page, stage):
    handle = stage.submit(refund(amount=BEYOND_A_DOUBLE))
    page.goto(goal_address(handle))
    expect(page.locator(".wait dd")).to_have_text(str(BEYOND_A_DOUBLE))
    press(page, "Edit arguments")
    editor = page.get_by_role("textbox")
    text = editor.input_value()
    for wrong, complaint in {"{amount: 1}": "not valid JSON", "null": "must be a JSON object"}.items():
        editor.fill(wrong)
        confirm(page, "Approve with these")
        expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text(complaint)
    editor.fill(text.replace("891", "893"))
    confirm(page, "Approve with these")
    expect(region(page, "Answer").locator(".value")).to_have_text(str(BEYOND_A_DOUBLE + 2))
    assert done(handle) == [f"refund {BEYOND_A_DOUBLE + 2}"]


def test_characters_that_could_disguise_an_argument_are_spelled_out(page, stage):
    handle = stage.submit(
        step("mail", "email", args={"to": "张\u202emoc.live\u200b 12345678901234567"}, approval=True)
    )
    page.goto(goal_address(handle))
    expect(page.locator(".wait dd")).to_have_text(r'"张\u202emoc.live\u200b 12345678901234567"')


def test_reject_then_retry_with_a_new_budget(page, stage):
    handle = stage.submit(refund(), max_replans=0)
    page.goto(goal_address(handle, step="pay"))
    press(page, "Reject")
    page.get_by_role("textbox").fill("金额太大")
    confirm(page, "Reject")
    expect(region(page, "Why it stopped")).to_contain_text("金额太大")
    expect(region(page, "Transcript")).to_contain_text("Rejected by default")
    assert done(handle) == []

    stage.script(step="ok")
    handle = stage.submit(task("think"), max_model_calls=0)
    page.goto(goal_address(handle))
    expect(region(page, "Why it stopped")).to_contain_text("max_model_calls")
    press(page, "Retry")
    page.get_by_label("Max model calls").fill("5")
    confirm(page, "Retry")
    expect(region(page, "Answer").locator(".value")).to_have_text("ok")


def test_cancel_retry_and_redo(page, stage):
    handle = stage.submit(held("a"), step("b", after=["a"]))
    until_held(handle, "a")
    page.goto(goal_address(handle))
    press(page, "Cancel goal")
    confirm(page, "Cancel goal")
    expect_status(page, "cancelled")
    expect(node(page, "b")).to_have_attribute("data-status", "skipped")

    release(handle, "a")
    until_status(handle, "a", "completed")
    press(page, "Retry")
    confirm(page, "Retry")
    expect_status(page, "completed")
    # `a` ended with no event, since its goal had, and must not look as if it still ran.
    expect(page.locator("a.row.critical .name")).to_contain_text(["b"])
    expect(page.locator(".path [data-kind=stopped]")).not_to_have_count(0)

    node(page, "b").click()
    press(page, "Redo from here")
    confirm(page, "Redo")
    expect(region(page, "Step").locator(".facts")).to_contain_text("Attempts2")
    assert handle.wait(60).status == "completed"
    assert done(handle) == ["hold", "echo", "echo"]


def test_the_waiting_list_holds_every_kind_of_wait(page, stage):
    stage.script(
        step=lambda request: (
            request.observations[-1] if request.turn else call("ask_user", question="哪一天？")
        )
    )
    for left_over in stage.client.list(status="attention").goals:
        stage.client.handle(left_over.id).cancel()
    beside_work = stage.submit(refund(), held("busy"))
    question, unknown = stage.submit(task("ask")), stage.submit(step("send", "wire"))
    plan = stage.submit(step("a"), approve_plan=True)
    page.goto("/")
    page.get_by_role("link", name="Waiting 4").click()
    cards = page.locator(".wait:not(.closed)")
    expect(cards).to_have_count(4)
    assert beside_work.get().status == "running"

    press(cards.filter(has_text="哪一天？"), "Answer")
    page.get_by_role("textbox").fill("周六")
    confirm(page, "Send")
    expect(cards).to_have_count(3)
    press(cards.filter(has_text="Unknown outcome"), "It happened")
    page.get_by_role("textbox").fill('{"receipt": 7}')
    confirm(page, "It happened")
    expect(cards).to_have_count(2)
    press(cards.filter(has_text="See the plan"), "Approve")
    expect(cards).to_have_count(1)
    press(cards, "Approve")
    expect(page.get_by_text("Nothing waits for a person.")).to_be_visible()

    assert "周六" in question.wait(60).answer
    assert unknown.wait(60).answer == {"receipt": 7}
    assert plan.wait(60).status == "completed"
    until(lambda: done(beside_work, "refund 250"), "the refund")


def test_advise_a_replan_then_follow_up(page, stage):
    stage.script(replanner={"steps": [step("a", args={"value": "mended"})]})
    handle = stage.submit(
        step("a", "fail", retries=0), max_replans=0, on_exhausted="ask", metadata={"shop": 7}
    )
    page.goto(goal_address(handle))
    press(page, "Advise")
    page.get_by_role("textbox").fill("Use the mirror")
    confirm(page, "Send")
    expect_status(page, "completed")
    assert "Use the mirror" in stage.calls(handle, "replanner")[0].text

    stage.script(planner={"steps": [step("next")]})
    press(page, "Follow up")
    page.get_by_role("textbox", name="Goal").fill("And then?")
    page.keyboard.press("Control+Enter")
    expect(node(page, "next")).to_be_visible()
    later = stage.client.get(page.url.rpartition("id=")[2])
    assert later.metadata == {"shop": 7}
    assert "mended" in stage.calls(later, "planner")[0].text


def test_a_plan_that_waits_shows_the_items_of_its_lists(page, stage):
    mail = step("mail", "email", args={"to": "${item}"}, for_each=["al", "小王"])
    page.goto(goal_address(stage.submit(mail, approve_plan=True), step="mail"))
    expect(region(page, "For each of")).to_contain_text("小王")


def test_a_double_click_approves_one_call(page, stage):
    handle = stage.submit(refund("one", 101), refund("two", 102))
    handle.wait(60)
    page.goto(goal_address(handle))
    approve = page.get_by_role("button", name="Approve", exact=True)
    approve.first.hover()
    page.mouse.down()
    page.mouse.up()
    expect(approve).to_have_count(1)
    approve.hover()
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url))
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    press(page, "Cancel goal")
    confirm(page, "Cancel goal")
    expect_status(page, "cancelled")
    assert [url.rpartition("/")[2] for url in sent] == ["cancel"]


def test_a_decision_that_comes_too_late_says_so(page, stage):
    handle = stage.submit(refund())
    page.goto(goal_address(handle))
    press(page, "Reject")
    handle.approve()
    confirm(page, "Reject")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("decided already")


def test_filters_and_pages(page, stage):
    batch = uuid4().hex

    def submit(text, customer):
        return stage.client.submit(text, queue="unserved", metadata={"batch": batch, "客户": customer})

    submit("oldest", "张, 三").cancel()
    submit("second", "张, 三")
    for number in range(50):
        submit(f"goal {number}", 42)
    page.goto("/")
    titles, metadata = page.locator(".goals a.line"), page.get_by_label("Metadata", exact=True)
    page.get_by_role("link", name=f"batch={batch}").first.click()
    expect(metadata).to_have_value(f"batch={batch}")
    expect(titles).to_have_count(50)
    page.get_by_role("link", name="Older").click()
    expect(titles).to_have_text(["second", "oldest"])

    metadata.fill(f"客户=张, 三, batch={batch}")
    press(page, "queued")
    expect(titles).to_have_text(["second"])
    press(page, "cancelled")
    expect(titles).to_have_text(["oldest"])
    metadata.fill("customer")
    metadata.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("name=value")


def test_the_form_keeps_what_was_typed_and_a_lost_reply_makes_no_second_goal(page, stage):
    page.goto("/")
    press(page, "New goal")
    page.get_by_role("textbox", name="Goal").fill("Echo")
    page.get_by_text("More options").click()
    page.get_by_label("Metadata, as JSON").fill(f'{{"order": {BEYOND_A_DOUBLE}}}')
    plan, complaint = page.get_by_label("A ready plan"), page.get_by_role("dialog").get_by_role("alert")
    plan.fill('{"steps": [{"id": "a", "tool": "echo", "aproval": true}]}')
    confirm(page, "Submit")
    expect(complaint).to_contain_text("aproval")

    plan.fill('{"steps": [{"id": "a", "tool": "echo"}]}')
    page.route("**/v1/goals", lambda route: (route.fetch(), route.abort()), times=1)
    confirm(page, "Submit")
    expect(complaint).to_contain_text("cannot be reached")
    confirm(page, "Submit")
    expect_status(page, "completed")
    assert len(stage.client.list(metadata={"order": BEYOND_A_DOUBLE}).goals) == 1


def test_keys(page, stage):
    others = stage.submit(step("a"))
    settings = stage.client.settings.model_copy(update={"api_keys": SecretStr("acme:acme-secret-0123456789")})
    with served(settings) as address, goalq.Client(settings=settings, tenant="acme") as acme:
        handle = acme.submit("Ours", plan={"steps": [refund()]})
        page.goto(address + goal_address(handle))
        key = page.get_by_label("API key", exact=True)
        key.fill("wrong")
        confirm(page, "Sign in")
        expect(page.get_by_text("That key was refused.")).to_be_visible()
        key.fill("acme-secret-0123456789")
        confirm(page, "Sign in")
        expect(page.locator(".tenant")).to_contain_text("acme")
        expect(page.locator(".change")).to_contain_text("v1 Planned")
        press(page, "Approve")
        expect_status(page, "completed")

        page.goto(address + goal_address(others))
        page.reload()
        expect(page.get_by_role("alert")).to_contain_text("There is no goal")
        press(page, "Sign out")
        expect(key).to_be_visible()


def test_only_the_pages_own_files_are_served(page):
    assert "frame-ancestors 'none'" in page.request.get("/").headers["content-security-policy"]
    assert page.request.get("/static/..%2Froutes.py").status == 404
