"""A worker and a client on a saved store."""

import shutil
from contextlib import contextmanager

from goalq.testing import ScriptedModel
from goalq_workers.testing import local_goalq
from tests.formats import dump, tools
from tests.support.redis_server import RedisServer
from tests.workers.harness import step

PLAN = {"steps": [step("early", args={"value": 1}), step("late", args={"value": ["${early}"]})]}
TOOLS = tools.echo, tools.email, tools.attach, tools.repeat, tools.charge, tools.decline, tools.sign_in


@contextmanager
def opened(path, folder):
    """Its goals move to the archive only when a test moves them."""
    tools.calls.clear()
    tools.voided.clear()
    archive = folder / "archive"
    if path.with_suffix(".archive").exists():
        shutil.copytree(path.with_suffix(".archive"), archive)
    settings = {"archive_url": str(archive), "archive_after_seconds": 10**10}
    model = ScriptedModel(planner=PLAN, step=lambda request: f"turn {request.turn}: {request.observations}")
    with RedisServer(folder / "redis") as redis, model:
        dump.load(redis.client, path)
        with local_goalq(*TOOLS, model=model, redis_url=redis.url, **settings) as client:
            yield client
