import pytest

from tests.http.harness import KEYS, Receiver, serving
from tests.workers.conftest import shared_stage, stage  # noqa: F401


@pytest.fixture(scope="module")
def shared_site(shared_stage):  # noqa: F811
    with serving(shared_stage.redis.url, api_keys=KEYS, webhook_hosts=["127.0.0.1"]) as site:
        yield site


@pytest.fixture
def site(shared_site, stage):  # noqa: F811
    """An API with keys, in front of the stage's worker."""
    return shared_site


@pytest.fixture(scope="module")
def receiver():
    with Receiver() as receiver:
        yield receiver
