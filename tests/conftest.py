import os

import pytest

from tests.support.programs import SKIP_REASON
from tests.support.redis_server import RedisServer


def pytest_terminal_summary(terminalreporter):
    """Print one line for each missing program, however many tests were skipped for it."""
    reasons = {report.longrepr[2] for report in terminalreporter.stats.get("skipped", ())}
    for reason in sorted(reason for reason in reasons if SKIP_REASON in reason):
        terminalreporter.write_line(reason, yellow=True)


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path, caplog):
    """No test sees this machine's settings, so none can reach a real endpoint or a default Redis."""
    for name in list(os.environ):
        if name.startswith(("GOALQ_", "OPENAI_", "CELERY_", "OTEL_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("GOALQ_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    # Celery and the MCP SDK set the level of the root logger, which would outlast their test.
    caplog.set_level("WARNING")


@pytest.fixture
def redis_server(tmp_path):
    with RedisServer(tmp_path / "redis") as server:
        yield server


@pytest.fixture
def redis_url(redis_server):
    return redis_server.url
