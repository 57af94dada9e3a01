from uuid import uuid4

import pytest

from goalq.testing import ScriptedModel
from goalq_workers.testing import local_goalq
from tests.cli.conftest import goalq  # noqa: F401
from tests.history.harness import TOOLS, ArchivingStage
from tests.support.redis_server import RedisServer
from tests.usage.tools import book

TABLES = {
    "usage": {"metadata": ["customer", "客户[*]"], "max_values": 4},
    "models": {
        "scripted": {"prices": {"input": 1, "output": 3, "currency": "USD"}},
        "yuan": {"prices": {"input": 2, "output": 2, "currency": "CNY"}},
    },
}


@pytest.fixture(scope="module")
def shared_stage(tmp_path_factory):
    stage = ArchivingStage(tmp_path_factory.mktemp("archive"))
    settings = {"archive_url": str(stage.folder), "tables": TABLES}
    with (
        RedisServer(tmp_path_factory.mktemp("redis")) as stage.redis,
        ScriptedModel(stage.reply) as stage.model,
        local_goalq(*TOOLS, book, model=stage.model, redis_url=stage.redis.url, **settings) as stage.client,
    ):
        yield stage


@pytest.fixture
def stage(shared_stage):
    """Each test has a tenant of its own."""
    shared_stage.script(step="Done", answer="Done")
    shared_stage.client = shared_stage.client.for_tenant(uuid4().hex)
    return shared_stage
