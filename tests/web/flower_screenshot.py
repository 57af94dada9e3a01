"""Draws the screenshot of Flower from a real run: python -m tests.web.flower_screenshot FILE.png"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import expect

import goalq
from goalq.settings import Settings
from goalq.testing import ScriptedModel
from tests.support.fleet import Fleet
from tests.support.redis_server import RedisServer
from tests.web.harness import chromium
from tests.workers.test_task_events import DIAMOND, FAILING, PATCH

TASKS = 12


def draw(folder, picture):
    with (
        RedisServer(folder / "redis") as redis,
        ScriptedModel(replanner=PATCH) as model,
        Fleet(redis.url, folder, model.env) as fleet,
        goalq.Client(redis.url, settings=Settings()) as client,
        chromium() as browser,
    ):
        command = [sys.executable, "-m", "goalq_api", "flower", "--port", "0"]
        env = os.environ | {"GOALQ_REDIS_URL": redis.url}
        with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as flower:
            try:
                url = next(line for line in flower.stderr if "is ready at" in line).split()[-1]
                fleet.start()
                for steps in (DIAMOND, FAILING):
                    client.submit(plan={"steps": steps}).wait(60)
                page = browser.new_page(viewport={"width": 2150, "height": 950})
                page.goto(f"{url.rstrip('/')}/tasks")
                expect(page.locator("tbody tr")).to_have_count(TASKS)
                page.screenshot(path=picture)
            finally:
                flower.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        draw(Path(temporary), sys.argv[1])
