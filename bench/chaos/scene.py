"""Redis, the scripted model, workers, the ledger and the owner, set up to work together."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import goalq
from bench.chaos import ledger, tools
from bench.chaos.ledger import Ledger
from bench.chaos.model import KEY_PREFIX, Witness
from bench.chaos.owner import Owner
from goalq.settings import Settings
from goalq.testing import ScriptedModel
from tests.support.fleet import Fleet, WorkerProcess
from tests.support.redis_server import RedisServer

LEASE_SECONDS = 2


@dataclass
class Scene:
    redis: RedisServer
    fleet: Fleet
    ledger: Ledger
    owner: Owner
    workers: dict[str, WorkerProcess] = field(default_factory=dict)
    """Those that should be alive, by their name in the ledger."""

    def staff(self, count: int, concurrency: int) -> None:
        """Start workers until there are that many, without waiting for them."""
        while len(self.workers) < count:
            name = str(len(self.fleet.workers) + 1)
            env = {ledger.WORKER_VARIABLE: name, "OPENAI_API_KEY": KEY_PREFIX + name}
            self.workers[name] = self.fleet.start(concurrency, env=env, wait=False)

    def remove_dead(self) -> dict[str, WorkerProcess]:
        dead = [name for name, worker in self.workers.items() if not worker.alive]
        return {name: self.workers.pop(name) for name in dead}


@contextmanager
def open_scene(
    folder: Path,
    modules: Sequence[str],
    env: Mapping[str, str],
    *,
    call_seconds: float = 0,
    doubt_seconds: float = 0,
    appendfsync: str = "always",
) -> Iterator[Scene]:
    """Workers load `modules` beside the tools, and see `env`."""
    book = Ledger(folder / "ledger.jsonl")
    with (
        RedisServer(folder / "redis", "--appendfsync", appendfsync) as redis,
        goalq.Client(redis.url, settings=Settings()) as client,
    ):
        owner = Owner(client, book, doubt_seconds)
        with ScriptedModel(Witness(book, owner, call_seconds)) as model:
            variables = {
                ledger.FILE_VARIABLE: book.path,
                tools.PACE_VARIABLE: call_seconds,
                "GOALQ_LEASE_SECONDS": LEASE_SECONDS,
                "GOALQ_TOOLS": ",".join([tools.__name__, *modules]),
            }
            with Fleet(
                redis.url, folder / "workers", {**model.env, **variables, **env}, forked=True
            ) as fleet:
                yield Scene(redis, fleet, book, owner)
