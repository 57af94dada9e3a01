from uuid import uuid4

import pytest

from tests.workers.conftest import shared_stage, stage  # noqa: F401


@pytest.fixture
def client(stage):  # noqa: F811
    """A tenant of the test's own, with no templates and no experience."""
    return stage.client.for_tenant(uuid4().hex)
