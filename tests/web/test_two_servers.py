"""The sizing guide's way past one Redis: each server has its own workers, API and page."""

from contextlib import ExitStack

import httpx
from playwright.sync_api import expect

import goalq
from goalq.settings import Settings
from tests.support.fleet import Fleet
from tests.support.redis_server import RedisServer
from tests.web.harness import expect_status, goal_address, press, served

PLAN = [{"id": "sum", "tool": "calculator", "args": {"expression": "6 * 7"}, "approval": True}]


def test_each_server_runs_and_shows_its_own_goals_alone(browser, tmp_path):
    with ExitStack() as stack:
        sites = []
        for name in ("east", "west"):
            redis = stack.enter_context(RedisServer(tmp_path / name))
            stack.enter_context(Fleet(redis.url, tmp_path / name, forked=True)).start()
            client = stack.enter_context(goalq.Client(redis.url, settings=Settings()))
            root = stack.enter_context(served(client.settings))
            body, key = {"goal": f"Sum for {name}", "plan": PLAN}, {"Idempotency-Key": "the same on both"}
            sites.append(
                (root, client.handle(httpx.post(f"{root}v1/goals", json=body, headers=key).json()["id"]))
            )
        page = stack.enter_context(browser.new_context()).new_page()
        for (root, handle), (_, foreign) in zip(sites, reversed(sites), strict=True):
            assert handle.wait(60).status == "waiting"
            assert httpx.get(f"{root}v1/goals/{foreign.id}").status_code == 404
            page.goto(root)
            expect(page.get_by_text("Sum for")).to_have_text([handle.get().goal])
            page.goto(root + goal_address(handle))
            press(page, "Approve")
            expect_status(page, "completed")
            assert httpx.get(f"{root}v1/goals/{handle.id}").json()["answer"] == 42
