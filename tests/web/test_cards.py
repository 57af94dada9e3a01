"""A card says what is decided, and the page offers only what its key can do."""

import re

import pytest
from playwright.sync_api import expect

import goalq
from goalq.tools.errors import OutcomeUnknown
from tests.web.harness import complaint, confirm, expect_status, goal_address, press, region, served
from tests.web.test_decisions import button, card, middle, nothing_else_waits, posts, refund  # noqa: F401
from tests.workers.harness import done, note, step


@goalq.tool
def transfer():
    """Send money, and never learn whether it went."""
    if note("transfer") == 1:
        raise OutcomeUnknown("The bank hung up.")
    return {"receipt": 8}


@goalq.tool
def charge(name: str):
    """Take the money, and then fail once."""
    if note(f"charge {name} {goalq.current_call().secrets['token']}") == 1:
        raise ValueError("The receipt was not printed.")


@goalq.policy
def large_refunds(call):
    return goalq.ask("Over the limit", role="finance") if call.args.get("amount", 0) > 1000 else None


MORE_TOOLS = (transfer, charge, large_refunds)
KEYS = {"clerk": ["submit", "read"], "ann": ["read", "decide"], "bo": ["read", "decide", "erase"]}


@pytest.fixture(scope="module")
def guarded(shared_stage):
    keys = [{"name": name, "can": can, "secret_env": f"KEY_{name}"} for name, can in KEYS.items()]
    keys[2]["roles"] = ["finance"]
    settings = shared_stage.client.settings.model_copy(update={"tables": {"http": {"keys": keys}}})
    with pytest.MonkeyPatch.context() as patch:
        for name in KEYS:
            patch.setenv(f"KEY_{name}", f"secret-of-{name}")
        with served(settings) as address:
            yield address


def sign_in(page, name):
    page.get_by_label("API key", exact=True).fill(f"secret-of-{name}")
    page.keyboard.press("Enter")
    expect(page.locator(".tenant")).to_contain_text(f"{name} (default)")


def test_the_page_offers_only_what_its_key_can_do(page, stage, guarded):
    handle = refund(stage, 101)
    acts = ["New goal", "Approve", "Reject", "Erase", "Send a message", "Cancel goal"]
    page.goto(guarded + goal_address(handle))
    for name, offered in {
        "clerk": ["New goal", "Send a message", "Cancel goal"],
        "bo": ["Approve", "Reject", "Erase", "Cancel goal"],
    }.items():
        sign_in(page, name)
        expect(page.locator(".wait")).to_have_count(1)
        assert [act for act in acts if button(page, act).count()] == offered
        press(page, "Sign out")


def test_only_a_key_with_the_role_is_offered_its_request(page, stage, guarded):
    handle = refund(stage, 1800)
    page.goto(f"{guarded}#/waiting")
    sign_in(page, "ann")
    expect(card(page, 1800)).to_contain_text("needs the role financeYour key cannot decide this.")
    press(page, "Sign out")
    sign_in(page, "bo")
    press(page, "Approve")
    expect(card(page, 1800)).to_contain_text("Approved by bo")
    assert (handle.wait(60).status, done(handle)) == ("completed", ["refund 1800"])


def test_the_card_of_a_repeated_call_says_what_became_of_the_first(page, stage):
    made, refused = stage.submit(step("pay", "refund", args={"amount": 5})), refund(stage, 101)
    refused.reject(by="李华")
    for handle in (made, refused):
        handle.wait(60)
        handle.retry("pay")
    page.goto("#/waiting")
    expect(card(page, 5)).to_contain_text(re.compile(r"Step 'pay' has already made this call at \d{4}-"))
    expect(card(page, 101)).to_contain_text(re.compile(r"was rejected by 李华 at \d{4}-"))


def test_signing_out_clears_the_name_and_every_tab(page, stage, guarded):
    handle, other = refund(stage, 101), page.context.new_page()
    for tab in (other, page):
        tab.goto(f"{guarded}#/waiting")
        sign_in(tab, "ann")
    press(page, "Your name")
    page.get_by_label("Your name").fill("Ann Lee")
    page.keyboard.press("Enter")
    expect(button(page, "Ann Lee")).to_be_visible()
    press(page, "Sign out")
    expect(other.get_by_label("API key", exact=True)).to_be_visible()
    expect(other.locator(".wait")).to_have_count(0)
    assert other.evaluate("sessionStorage.length") == 0
    sign_in(page, "bo")
    press(page, "Approve")
    expect(card(page, 101)).to_contain_text("Approved by bo at")
    assert [decision.by for decision in handle.get().decisions] == ["bo"]


@pytest.mark.parametrize("width", [1100, 390])
def test_what_a_dialog_brings_up_or_uncovers_takes_no_click(page, stage, width):
    first, second = refund(stage, 101), refund(stage, 102)
    page.set_viewport_size({"width": width, "height": 900})
    page.clock.install()
    page.goto("#/waiting")
    uncovered = middle(button(card(page, 102), "Approve"))
    expect(button(card(page, 101), "Edit arguments")).to_be_enabled()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 1)
    sent = posts(page)
    button(card(page, 101), "Edit arguments").press("Enter")
    page.clock.run_for(550)
    page.mouse.click(*middle(button(page, "Approve with these")))
    expect(page.get_by_role("dialog")).to_contain_text("A test goal, in step pay")
    page.keyboard.press("Escape")
    button(card(page, 101), "Reject").press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("A test goal, in step pay")
    page.clock.run_for(700)
    confirm(page, "Reject")
    expect(page.locator("dialog")).to_have_count(0)
    page.clock.run_for(550)
    page.mouse.click(*uncovered)
    assert [url.rpartition("/")[2] for url in sent] == ["reject"]
    page.clock.run_for(100)
    page.mouse.click(uncovered[0] + 15, uncovered[1])
    expect(card(page, 102)).to_contain_text("Approved by")
    assert (done(first), second.wait(60).status) == ([], "completed")


def test_an_unknown_outcome_happened_or_did_not(page, stage):
    handle = stage.submit(step("send", "transfer"), step("tell", args={"value": "${send.receipt}"}))
    handle.wait(60)
    page.goto(goal_address(handle))
    press(page, "It happened")
    expect(page.get_by_role("dialog")).to_contain_text("counts as a success")
    page.get_by_role("textbox").fill("the transfer did NOT go out")
    page.keyboard.press("Control+Enter")
    expect(complaint(page)).to_contain_text("Step 'tell' needs it")
    page.keyboard.press("Escape")
    press(page, "It did not: run it again")
    expect_status(page, "completed")
    assert (handle.get().answer, done(handle)) == (8, ["transfer", "transfer", "echo"])


def test_a_batchs_retry_shows_the_calls_that_it_may_repeat_and_takes_the_secrets(page, stage):
    plan = [step("pay", "charge", args={"name": "${params.name}"})]
    rows, secrets = [{"name": "al"}, {"name": "bo"}], {"token": "t0ken"}
    batch = stage.client.submit_batch(rows, plan=plan, max_replans=0, secrets=secrets)
    batch.wait(60)
    page.goto(f"#/batches?id={batch.id}")
    press(page, "Retry rows")
    expect(page.get_by_role("dialog")).to_contain_text("2 side effects may happen a second time")
    expect(page.get_by_label("Side effects")).to_contain_text("Row 2: pay made this call, which failed")
    page.get_by_label("The secret token").fill("t0ken")
    confirm(page, "Retry")
    expect(page.locator(".batch .badge")).to_have_text("completed")


def test_a_plans_card_shows_its_fallbacks_and_says_that_rejecting_ends_the_goal(page, stage):
    look = step("look", fallback={"tool": "refund", "args": {"amount": 99}})
    handle = stage.submit(look, approve_plan=True)
    handle.wait(60)
    page.goto(goal_address(handle, step="look"))
    for place in (page.locator(".wait"), region(page, "Step")):
        expect(place).to_contain_text("If it fails:refundamount99")
    press(page, "Reject")
    expect(page.get_by_role("dialog")).to_contain_text("The goal ends as failed. No model sees your reason.")


def test_a_colleague_reads_a_refused_edit_as_refused(page, stage):
    handle = refund(stage, 500)
    page.goto("#/waiting")
    expect(page.locator(".wait")).to_have_count(1)
    handle.approve(args={"amount": "12,50"}, by="Bo")
    expect(page.locator(".wait.closed .state")).to_contain_text("Refused, and not run: the edit by Bo")
    page.goto(goal_address(handle))
    expect(page.locator("main")).to_contain_text("Refused, and not run: the edit by Bo")
    expect(page.locator("main")).not_to_contain_text("Approved")


def test_an_email_is_readable_a_deadline_is_shown_and_spaces_are_no_answer(page, stage):
    mail = {"body": '您好，\n\n"A-1" \u202e ships.', "cc": ["bo"]}
    stage.run(step("mail", args={"value": mail}, approval=True), deadline_seconds=7200)
    asked = stage.run(step("ask", "ask_user", args={"question": "Which?"}), tools=["ask_user"])
    page.goto("#/waiting")
    assert page.locator("dd dd").first.inner_text() == '您好，\n\n"A-1" \\u202e ships.'
    expect(page.locator(".state").first).to_contain_text("expires in 1 h 59")
    press(page, "Answer")
    page.get_by_role("textbox").fill(" \u3000\n")
    page.keyboard.press("Control+Enter")
    expect(complaint(page)).to_contain_text("Your answer")
    assert stage.client.get(asked.id).status == "waiting"
