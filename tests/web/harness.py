"""Redis, a worker, the API and Chromium, for a test to use as a person would."""

import threading
from contextlib import contextmanager
from urllib.parse import urlencode

from playwright.sync_api import expect, sync_playwright

from goalq_api.http import create_app
from goalq_api.http.server import Server, listen
from tests.support.programs import require
from tests.support.waiting import until

# Chromium must not try to reach its maker's servers.
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def chromium():
    program = require("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@contextmanager
def served(settings, port=0):
    """The address of the API and the page."""
    server = Server(create_app(settings))
    with listen("127.0.0.1", port) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            until(lambda: server.started, "the API to start")
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()


def goal_address(handle, **query):
    return f"#/goal?{urlencode({'id': handle.id, **query})}"


def region(page, name):
    return page.locator(f"[aria-label='{name}']:is(section, aside)")


def node(page, step_id):
    return page.locator(".node").filter(has=page.locator("b").get_by_text(step_id, exact=True))


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def confirm(page, name):
    press(page.get_by_role("dialog"), name)


def complaint(page):
    return page.get_by_role("dialog").get_by_role("alert")


def expect_status(page, status):
    expect(page.locator(".heading .badge")).to_have_text(status)
