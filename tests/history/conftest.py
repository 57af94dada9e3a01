import pytest

from goalq.testing import ScriptedModel
from goalq_workers.testing import local_goalq
from tests.cli.conftest import goalq  # noqa: F401
from tests.history.harness import TOOLS, ArchivingStage
from tests.http.harness import KEYS, serving
from tests.support.redis_server import RedisServer
from tests.workers.harness import gates


@pytest.fixture(scope="module")
def shared_stage(tmp_path_factory):
    """A worker with an archive, to which a goal moves only when its test says so."""
    stage = ArchivingStage(tmp_path_factory.mktemp("archive"))
    settings = {"archive_url": str(stage.folder), "stream_plans": False}
    with (
        RedisServer(tmp_path_factory.mktemp("redis")) as stage.redis,
        ScriptedModel(stage.reply) as stage.model,
        local_goalq(*TOOLS, model=stage.model, redis_url=stage.redis.url, **settings) as stage.client,
    ):
        yield stage


@pytest.fixture
def stage(shared_stage, monkeypatch):
    shared_stage.script()
    monkeypatch.setenv("GOALQ_REDIS_URL", shared_stage.redis.url)
    yield shared_stage
    for gate in list(gates.values()):
        gate.set()


@pytest.fixture(scope="module")
def site(shared_stage):
    with serving(shared_stage.redis.url, api_keys=KEYS) as site:
        yield site
