"""A click decides what the person saw, once, and the page then says what happened."""

import threading
import time
from uuid import uuid4

import pytest
from playwright.sync_api import expect
from pydantic import SecretStr

import goalq
from goalq.plan import Patch
from goalq_api.plan_edit import edit_plan
from tests.support.waiting import until
from tests.web.harness import complaint, confirm, expect_status, goal_address, press, region, served
from tests.workers.harness import done, note, step

never = threading.Event()


@goalq.tool(timeout=0.05)
def wire():
    """Send money, and get no reply in time."""
    note("wire")
    never.wait(2)


MORE_TOOLS = (wire,)


@pytest.fixture(params=[900, 390], ids=["desktop", "phone"])
def sized(request, page):
    page.set_viewport_size({"width": request.param, "height": 1100})


@pytest.fixture(autouse=True)
def nothing_else_waits(stage):
    for left_over in stage.client.list(status="attention", limit=200).goals:
        stage.client.handle(left_over.id).cancel()


def refund(stage, amount, **fields):
    handle = stage.submit(step("pay", "refund", args={"amount": amount}), max_replans=0, **fields)
    assert handle.wait(60).status == "waiting"
    return handle


def card(page, text):
    return page.locator(".wait").filter(has=page.get_by_text(str(text), exact=True))


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def middle(locator):
    expect(locator).to_be_enabled()
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def double_click(page, x, y):
    """On a phone, as the touch screens do that report two single clicks."""
    browser, now = page.context.new_cdp_session(page), time.time()
    for count, at in ((1, now), (1 if page.viewport_size["width"] < 400 else 2, now + 0.2)):
        for kind in ("mousePressed", "mouseReleased"):
            event = {"type": kind, "x": x, "y": y, "button": "left", "clickCount": count, "timestamp": at}
            browser.send("Input.dispatchMouseEvent", event)


def posts(page):
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url))
    return sent


def freeze(page):
    """The page gets no more news of the list, as between two of its looks."""
    page.route("**/v1/goals?*", lambda route: None)


@pytest.mark.usefixtures("sized")
def test_a_double_click_opens_the_editor_and_pays_only_the_edited_amount(page, stage):
    handle, sent = refund(stage, 500), posts(page)
    page.goto(goal_address(handle))
    x, y = middle(button(page, "Edit arguments"))
    # Whatever the layout, the dialog's button comes up under the pointer.
    place = """([x, y]) => new MutationObserver(() => {
        const style = document.querySelector("dialog .primary")?.style ?? {};
        Object.assign(style, {position: "fixed", left: `${x - 30}px`, top: `${y - 10}px`});
    }).observe(document.body, {childList: true})"""
    page.evaluate(place, [x, y])
    double_click(page, x, y)
    expect(page.locator("body.held")).to_have_count(0)
    assert page.evaluate(f"document.elementFromPoint({x}, {y}).textContent") == "Approve with these"

    editor = page.get_by_role("textbox")
    for wrong, message in {"12,50": "not valid JSON", '"12,50"': "do not fit"}.items():
        editor.fill(f'{{"amount": {wrong}}}')
        editor.press("Control+Enter")
        expect(complaint(page)).to_contain_text(message)
        expect(editor).to_have_value(f'{{"amount": {wrong}}}')
    assert (done(handle), len(sent)) == ([], 1)
    editor.fill('{"amount": 12}')
    editor.press("Control+Enter")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.locator(".wait .state")).to_contain_text(["Refused, and not run", 'with {"amount":12}'])
    assert done(handle) == ["refund 12"]


@pytest.mark.usefixtures("sized")
def test_a_card_that_a_second_tab_decides_stays_in_place(page, stage):
    first, second, third = (refund(stage, amount) for amount in (101, 102, 103))
    page.route(f"**/{second.id}/**/approve", lambda route: (second.reject(by="Bo"), route.continue_()))
    page.goto("#/waiting")
    spots = {amount: middle(button(card(page, amount), "Approve")) for amount in (101, 102, 103)}

    other = page.context.new_page()
    other.goto("#/waiting")
    press(other, "Your name")
    other.get_by_label("Your name").fill("李华")
    confirm(other, "Save")
    press(card(other, 101), "Reject")
    other.get_by_role("textbox").fill("A reason that takes many lines. " * 30)
    confirm(other, "Reject")
    expect(card(other, 101)).to_contain_text("Rejected by 李华")
    other.close()

    expect(card(page, 101)).to_contain_text("Rejected by 李华")
    assert middle(button(card(page, 102), "Approve")) == spots[102]
    sent = posts(page)
    page.mouse.click(*spots[101])
    page.mouse.dblclick(*spots[103])
    third.wait(60)
    expect(card(page, 103)).to_contain_text("Approved by")
    assert (done(first), done(second), done(third), len(sent)) == ([], [], ["refund 103"], 1)

    # This click comes before the page has heard of the other decision.
    freeze(page)
    page.mouse.click(*spots[102])
    expect(card(page, 102)).to_contain_text("Your decision changed nothing. Rejected by Bo")
    assert done(second) == []


@pytest.mark.usefixtures("sized")
def test_a_card_that_moves_under_the_pointer_takes_no_click(page, stage):
    first, second = refund(stage, 101), refund(stage, 102)
    first_gone = "document.querySelector('.waits > .actions button').click()"
    page.goto("#/waiting")
    spot = middle(button(card(page, 101), "Approve"))
    press(card(page, 101), "Approve")
    expect(card(page, 101)).to_contain_text("Approved by")
    sent = posts(page)
    # In one script, so that no delay of the test's can pass for a person's reaction.
    clicked = page.evaluate(f"""async () => {{
        {first_gone};
        await null;
        const target = document.elementFromPoint{spot};
        target.click();
        return target.textContent;
    }}""")
    expect(button(page, "Approve")).to_be_enabled()
    first.wait(60)
    assert (clicked, sent, done(first), done(second)) == ("Approve", [], ["refund 101"], [])


@pytest.mark.usefixtures("sized")
def test_lost_and_slow_replies_end_in_the_truth(page, stage):
    lost, unsent, slow = (refund(stage, amount) for amount in (101, 102, 103))
    page.goto("#/waiting")
    page.route("**/approve", lambda route: (route.fetch(), route.abort()), times=1)
    press(card(page, 101), "Approve")
    expect(card(page, 101).get_by_role("status")).to_contain_text("Approved by default")
    expect(card(page, 101)).not_to_contain_text("changed nothing")

    page.route("**/approve", lambda route: route.abort(), times=1)
    press(card(page, 102), "Approve")
    expect(card(page, 102)).to_contain_text("nothing is recorded so far")
    page.route("**/reject", lambda route: (route.fetch(), route.fulfill(status=504)), times=1)
    press(card(page, 102), "Reject")
    confirm(page, "Reject")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(card(page, 102)).to_contain_text("Rejected by default")

    held = []
    page.route("**/approve", lambda route: held.append(route))
    button(card(page, 103), "Approve").focus()
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(card(page, 103)).to_contain_text("Sending your decision")
    until(lambda: page.title() and held, "the request")
    held[0].fetch()
    expect(card(page, 103)).to_contain_text("Approved by default")
    lost.wait(60), slow.wait(60)
    assert (done(lost), done(unsent), done(slow), len(held)) == (["refund 101"], [], ["refund 103"], 1)


def test_a_plan_is_approved_only_in_the_version_that_its_card_shows(page, stage):
    handle = stage.submit(step("mail", "email", args={"to": "seen"}), approve_plan=True)
    handle.wait(60)
    page.goto("#/waiting")
    patch = Patch(steps=[step("mail", "email", args={"to": "unseen"})])
    edit_first = lambda route: (edit_plan(stage.client, handle.id, patch, None, "Bo"), route.continue_())  # noqa: E731
    page.route("**/approve?*", edit_first, times=1)
    press(card(page, '"seen"'), "Approve")
    expect(card(page, '"seen"')).to_contain_text("changed nothing. Out of date: the plan was changed by Bo")
    assert (handle.get().status, done(handle)) == ("waiting", [])
    press(card(page, '"unseen"'), "Approve")
    until(lambda: page.title() and done(handle) == ["email unseen"], "the email")


def test_the_oldest_of_many_come_first_with_their_age_and_expiry(page, stage):
    refund(stage, 101, approval_seconds=7200)
    for amount in range(102, 206):
        stage.submit(step("pay", "refund", args={"amount": amount}))
    until(lambda: len(stage.client.list(status="attention", limit=200).goals) == 105, "all to wait")
    page.goto("#/waiting")
    expect(page.locator(".wait dd").first).to_have_text("101")
    expect(page.locator(".state").first).to_contain_text("Waiting for")
    expect(page.locator(".state").first).to_contain_text("expires in 1 h 5")
    press(page, "Show newer goals")
    expect(page.locator(".wait")).to_have_count(105)


def test_plain_words_are_recorded_and_closing_a_dialog_keeps_them(page, stage):
    handle = stage.submit(step("send", "wire"))
    handle.wait(60)
    page.goto(goal_address(handle))
    press(page, "It happened")
    page.get_by_role("textbox").fill('{"receipt": 7')
    confirm(page, "It happened")
    expect(complaint(page)).to_contain_text("not valid JSON")
    page.get_by_role("textbox").fill("已到账, receipt 007")
    page.keyboard.press("Escape")
    press(page, "It happened")
    confirm(page, "It happened")
    expect_status(page, "completed")
    assert (handle.get().answer, done(handle)) == ("已到账, receipt 007", ["wire"])


def test_a_follow_up_keeps_the_settings_and_the_goals_link_to_each_other(page, stage):
    stage.script(planner={"steps": [step("next")]})
    kept = {"tools": ["echo"], "max_tokens": 90_000, "approve_plan": True, "context": {"order": 2**70}}
    kept |= {"approval_seconds": 600, "priority": "high"}
    earlier = stage.submit(step("a"), **kept)
    earlier.cancel()
    page.goto(goal_address(earlier))
    press(page, "Follow up")
    page.get_by_role("textbox", name="Goal").fill("And then?")
    page.keyboard.press("Escape")
    press(page, "Follow up")
    page.get_by_label("Max replans").fill("1.5")
    page.get_by_text("More options").click()
    confirm(page, "Submit")
    expect(complaint(page)).to_contain_text("Max replans")
    page.get_by_label("Max replans").fill("")
    confirm(page, "Submit")

    page.get_by_role("link", name="earlier goal").click()
    page.get_by_role("link", name="follow-up").click()
    expect_status(page, "waiting")
    [later] = earlier.get().followed_by
    fields = page.request.get(f"/v1/goals/{later}/fields").json()["fields"]
    assert fields == {"goal": "And then?", "follows": earlier.id, **kept}


def test_a_stall_shows_a_banner_that_moves_nothing(page, stage):
    refund(stage, 101)
    page.clock.install()
    page.goto("#/waiting")
    spot = middle(button(page, "Approve"))
    held = []
    page.route("**/v1/goals?*", lambda route: held.append(route))
    until(lambda: page.clock.fast_forward(2000) or page.get_by_role("alert").count(), "the banner")
    expect(page.get_by_role("alert")).to_contain_text("not answering. What is shown may be out of date.")
    assert middle(button(page, "Approve")) == spot
    page.unroute("**/v1/goals?*")
    until(lambda: page.clock.fast_forward(2000) or not page.get_by_role("alert").count(), "it to go")


def test_another_tenants_key_leaves_nothing_of_the_first(page, stage):
    keys = SecretStr("default:first-secret-0123456789,acme:acme-secret-0123456789")
    refund(stage, 101)
    with served(stage.client.settings.model_copy(update={"api_keys": keys})) as address:
        page.goto(f"{address}#/waiting")
        page.get_by_label("API key", exact=True).fill("first-secret-0123456789")
        confirm(page, "Sign in")
        expect(page.locator(".tenant")).to_contain_text("default")
        expect(page.locator(".wait")).to_have_count(1)
        page.evaluate("sessionStorage.setItem('goalq-key', 'revoked')")
        page.get_by_label("API key", exact=True).fill("acme-secret-0123456789")
        confirm(page, "Sign in")
        expect(page.locator(".tenant")).to_contain_text("acme")
        expect(page.locator(".wait")).to_have_count(0)


def test_filters_as_people_type_them(page, stage):
    customer, link = uuid4().hex, "https://shop/?a=1, b=2,"
    for region_name in ("east", "west"):
        metadata = {"customer": customer, "region": region_name, "link": link + region_name}
        stage.client.submit(region_name, queue="unserved", metadata=metadata)
    page.goto("/")
    titles, field = page.locator(".goals a.line"), page.get_by_label("Metadata", exact=True)
    typed = [
        "customer={}，region={}",
        "customer={} region={}",
        "customer={}, region={},",
        "customer＝{}；region = {}",
    ]
    for text, wanted in zip(typed, ["east", "west"] * 2, strict=True):
        field.fill(text.format(customer, wanted))
        field.press("Enter")
        expect(titles).to_have_text([wanted])
    page.get_by_role("link", name="link=").click()
    expect(field).to_have_value(f'link="{link}west"')
    expect(titles).to_have_text(["west"])


def test_a_redo_names_what_runs_again_and_a_lost_reply_does_not_repeat_it(page, stage):
    handle = stage.submit(step("name"), step("mail", "email", ["name"], args={"to": "al"}), step("other"))
    handle.wait(60)
    page.goto(goal_address(handle, step="name"))
    button(page, "Redo from here").press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("These steps run again: name, mail.")
    expect(page.get_by_label("Side effects")).to_have_text('mail made this call:emailto"al"')
    sent = posts(page)
    page.keyboard.press("Enter")
    page.route("**/retry?version=1", lambda route: (route.fetch(), route.abort()))
    confirm(page, "Redo")
    expect(page.get_by_role("dialog")).to_have_count(0)
    titles = region(page, "Transcript").locator("li")
    expect(titles).to_contain_text(["Attempt 1", "Call", "returned", "Attempt 2", "Call", "returned"])
    expect(page.locator(".wait")).to_contain_text("already made this call")
    assert (done(handle, "echo").count("name"), done(handle, "email al"), len(sent)) == (2, ["mail"], 1)
