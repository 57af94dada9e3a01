import socket
from types import SimpleNamespace

import pytest

from goalq.model.errors import Outage
from tests.model.wire import ask


def test_a_call_that_times_out_hangs_up_so_that_the_server_can_stop_generating(stack, connect):
    listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    gateway = connect(SimpleNamespace(url=f"http://127.0.0.1:{listener.getsockname()[1]}/v1"))
    with pytest.raises(Outage, match="did not finish"):
        gateway.complete(ask(timeout=0.5))
    link = stack.enter_context(listener.accept()[0])
    link.settimeout(10)
    received_until_closed = b"".join(iter(lambda: link.recv(65536), b""))
    assert received_until_closed.startswith(b"POST /v1/chat/completions")
