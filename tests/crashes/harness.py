"""A Redis, a scripted model and real workers with the tools of `tools.py`."""

from contextlib import contextmanager

import goalq
from bench.chaos import ledger
from bench.chaos.tools import PACE_VARIABLE
from goalq import redis_keys
from goalq.settings import Settings
from goalq.testing import ScriptedModel, call
from tests.crashes import tools
from tests.support.fleet import Fleet
from tests.support.redis_server import RedisServer
from tests.support.waiting import until

LEASE_SECONDS = 2
# The model's part in a task step.
TURNS = [
    call("look", topic="a"),
    call("send", topic="b"),
    call("slow_read"),
    call("look", topic="c"),
    "Done.",
]


class Site:
    def __init__(self, redis, model, fleet, client, book):
        self.redis, self.model, self.fleet, self.client, self._ledger = redis, model, fleet, client, book

    def submit(self, *steps, **fields):
        """A step may be given as the name of its tool, which is then its id too."""
        plan = [{"id": step, "tool": step} if isinstance(step, str) else step for step in steps]
        return self.client.submit("A test goal", plan=plan, max_replans=0, **fields)

    def calls(self, handle):
        self._ledger.catch_up()
        return self._ledger.of(handle.id, "began")

    def effects(self, handle):
        self._ledger.catch_up()
        return self._ledger.of(handle.id, "effect")

    def tools_called(self, handle):
        return [line.name for line in self.calls(handle)]

    def until_calls(self, handle, count):
        until(lambda: len(self.calls(handle)) >= count, f"{count} tool calls", timeout=60)

    def open_gate(self, name):
        (self.fleet.folder / f"gate-{name}").touch()

    def stat(self, name):
        return float(self.redis.client.hget(redis_keys.key("stats"), name) or 0)


@contextmanager
def open_site(folder, tools=tools, turns=lambda request: TURNS[request.turn]):
    book = ledger.Ledger(folder / "ledger.jsonl")
    env = {ledger.FILE_VARIABLE: book.path, PACE_VARIABLE: 0, "GOALQ_LEASE_SECONDS": LEASE_SECONDS}
    with (
        RedisServer(folder / "redis", "--appendfsync", "no") as redis,
        ScriptedModel(step=turns) as model,
        Fleet(redis.url, folder / "workers", model.env | env, tools.__name__, forked=True) as fleet,
        goalq.Client(redis.url, settings=Settings()) as client,
    ):
        yield Site(redis, model, fleet, client, book)
