import pytest

from goalq.testing import ScriptedModel
from goalq_workers.testing import local_goalq
from tests.support.redis_server import RedisServer
from tests.workers.harness import TOOLS, Stage, gates


@pytest.fixture(scope="module")
def shared_stage(request, tmp_path_factory):
    """A module's MORE_TOOLS and SETTINGS go to its worker. Only ROLES can make it script `doubt`."""
    stage = Stage()
    tools = (*TOOLS, *getattr(request.module, "MORE_TOOLS", ()))
    settings = {"concurrency": 64, **getattr(request.module, "SETTINGS", {})}
    with (
        RedisServer(tmp_path_factory.mktemp("redis")) as stage.redis,
        ScriptedModel(
            stage.reply, **dict.fromkeys(getattr(request.module, "ROLES", ()), stage.reply)
        ) as stage.model,
        local_goalq(*tools, model=stage.model, redis_url=stage.redis.url, **settings) as stage.client,
    ):
        yield stage


@pytest.fixture
def stage(shared_stage):
    shared_stage.script()
    yield shared_stage
    for gate in list(gates.values()):
        gate.set()
