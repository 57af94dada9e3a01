import pytest
from playwright.sync_api import expect

from tests.web.harness import chromium, served
from tests.workers.conftest import shared_stage, stage  # noqa: F401

expect.set_options(timeout=30_000)


# Not for the session: while Playwright is open, its event loop is in the way of tests that run their own.
@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def address(shared_stage):  # noqa: F811
    with served(shared_stage.client.settings) as root:
        yield root


@pytest.fixture
def page(browser, address):
    """Fails its test if a script throws, breaks the content policy, or asks anything of another host."""
    faults = []
    with browser.new_context(base_url=address, viewport={"width": 1280, "height": 900}) as context:
        tab = context.new_page()
        tab.on("pageerror", lambda error: faults.append(error.stack))
        tab.on("console", lambda line: "Failed to load resource" in line.text or faults.append(line.text))
        tab.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
        yield tab
    assert faults == []
