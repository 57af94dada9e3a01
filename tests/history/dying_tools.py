"""The tools of a worker that kills itself just after the write that DIE_AFTER names."""

import os
import re
import signal

from goalq.store.archive.objects import Objects
from goalq.store.store import Store
from tests.history.harness import large  # noqa: F401

_POINT = {"value": r"/[0-9a-f]{64}"}.get(os.environ["DIE_AFTER"], re.escape(os.environ["DIE_AFTER"]))


def _dying(method):
    def write(self, name, *rest):
        reply = method(self, name, *rest)
        if re.search(f"{_POINT}$", name):
            os.kill(os.getpid(), signal.SIGKILL)
        return reply

    return write


Objects.put, Store.run = _dying(Objects.put), _dying(Store.run)
