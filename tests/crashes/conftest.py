import pytest

from tests.crashes.site import open_site


@pytest.fixture
def site(tmp_path):
    with open_site(tmp_path) as site:
        yield site
