"""The archive signs its requests with its own settings, or else with AWS's, token included."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from goalq.store.archive.objects import Objects


@pytest.mark.parametrize("own", [False, True])
def test_a_login_is_taken_whole(monkeypatch, own):
    seen = []

    class Bucket(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self.headers)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Bucket) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        login = {"AWS_ACCESS_KEY_ID": "tools", "AWS_SECRET_ACCESS_KEY": "a", "AWS_SESSION_TOKEN": "token"}
        Path(".env").write_text("".join(f"{name}={value}\n" for name, value in login.items()))
        for name in login:
            monkeypatch.setenv(name, login[name] if own else "")
        prefix = "GOALQ_ARCHIVE_" if own else "AWS_"
        monkeypatch.setenv(f"{prefix}ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        if own:
            monkeypatch.setenv("GOALQ_ARCHIVE_ACCESS_KEY_ID", "archive")
            monkeypatch.setenv("GOALQ_ARCHIVE_SECRET_ACCESS_KEY", "b")
        assert Objects("s3://bucket").get("absent") is None
    (headers,) = seen
    assert f"Credential={'archive' if own else 'tools'}/" in headers["Authorization"]
    assert headers["x-amz-security-token"] == (None if own else "token")
