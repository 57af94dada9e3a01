import logging

import pytest

from goalq.security.redaction import Redactor, redact_logs
from goalq.settings import Settings
from tests.model.wire import KEY

SERVERS = {
    "a": {
        "env": {"GITHUB_TOKEN": "ghp_abcdef", "FROM_ENV_KEY": "${OUTER}", "MODE": "production"},
        "args": ["--api-key", "flag-secret", "--token=joined-secret", "--root", "workspace"],
    },
    "b": {"url": "https://h/mcp?api_key=query-secret", "headers": {"Authorization": "Bearer header-secret"}},
}


def test_every_secret_in_the_settings_is_hidden(monkeypatch):
    monkeypatch.setenv("OUTER", "outer-secret")
    monkeypatch.setenv("QWEN_KEY", "sk-qwen-secret")
    tables = {"mcpServers": SERVERS, "models": {"q": {"api_key_env": "QWEN_KEY"}}}
    redact = Redactor(
        Settings(
            api_key=KEY, redis_url="redis://:p%40ss-word@h/0", api_keys="acme:tenant:secret", tables=tables
        )
    )
    secrets = [KEY, "p@ss-word", "p%40ss-word", "tenant:secret", "ghp_abcdef", "sk-qwen-secret"]
    secrets += [f"{place}-secret" for place in ("outer", "flag", "joined", "query", "header")]
    assert {redact(f"<{secret}>") for secret in secrets} == {"<[redacted]>"}
    assert redact("acme production workspace QWEN_KEY") == "acme production workspace QWEN_KEY"


def test_any_urls_password_is_hidden():
    redact = Redactor(Settings())
    assert (
        redact("postgres://app:x@y@db/1 http://h:80/a@b") == "postgres://app:[redacted]@db/1 http://h:80/a@b"
    )


@pytest.mark.parametrize("key", ["x", "none", "ollama", "anything"])
def test_a_placeholder_key_mangles_nothing(key):
    assert Redactor(Settings(api_key=key))(f"next: {key}") == f"next: {key}"


def test_logs_and_their_tracebacks_are_redacted(caplog, stack):
    stack.callback(logging.setLogRecordFactory, logging.getLogRecordFactory())
    redact_logs(Redactor(Settings(api_key=KEY)))
    log = logging.getLogger("some.library")
    log.error("text %s, object %r", KEY, {"key": KEY})
    log.error("too few %s %s", KEY)
    try:
        raise RuntimeError("outer") from ValueError(KEY)
    except RuntimeError:
        log.exception("failed")
    assert KEY not in caplog.text
    assert "ValueError: [redacted]" in caplog.text
    assert caplog.text.count("[redacted]") == 4
