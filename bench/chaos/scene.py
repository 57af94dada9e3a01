"""Redis, the scripted model, workers, the ledger and the owner, set up to work together."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import goalq
from bench.chaos import changing_tools, ledger, tools
from bench.chaos.ledger import Ledger
from bench.chaos.model import KEY_PREFIX, Witness
from bench.chaos.owner import Owner
from goalq.settings import Settings
from goalq.testing import ScriptedModel
from tests.support.fleet import Fleet, WorkerProcess
from tests.support.proxy import Proxy
from tests.support.redis_server import RedisServer

LEASE_SECONDS = 2
# A worker that is replaced keeps its part.
SPECIALIST, PROXIED = range(2)


@dataclass
class Scene:
    redis: RedisServer
    fleet: Fleet
    ledger: Ledger
    owner: Owner
    proxy: Proxy | None = None
    """If set, one worker reaches Redis through it."""
    version: int = 0
    """Of the changing tools, in the workers that start from now on."""
    workers: dict[str, WorkerProcess] = field(default_factory=dict)
    """Those that should be alive, by their name in the ledger."""
    draining: dict[str, WorkerProcess] = field(default_factory=dict)
    parts: dict[int, str] = field(default_factory=dict)
    """The name of the latest worker in each part."""

    @property
    def ready(self) -> bool:
        """Whether every part has a worker that takes offers."""
        return all(name in self.workers and self.workers[name].ready for name in self.parts.values())

    def staff(self, count: int, concurrency: int) -> None:
        """Start workers until there are that many, without waiting for them."""
        for part in range(count):
            if self.parts.get(part) not in self.workers:
                name = self.parts[part] = str(len(self.fleet.workers) + 1)
                self.workers[name] = self._start(part, name, concurrency)

    def kill(self, name: str) -> None:
        self.workers.pop(name).kill()
        self.ledger.write("kill", worker=name)

    def drain(self, name: str) -> None:
        self.draining[name] = self.workers.pop(name)
        self.draining[name].terminate()
        self.ledger.write("drain", worker=name)

    def remove_dead(self) -> dict[str, WorkerProcess]:
        """The workers that have ended unasked, or have drained and then exited with an error."""
        drained = {
            name: self.draining.pop(name) for name, each in list(self.draining.items()) if not each.alive
        }
        dead = {name: self.workers.pop(name) for name, each in list(self.workers.items()) if not each.alive}
        return dead | {name: worker for name, worker in drained.items() if worker.wait() != 0}

    def _start(self, part: int, name: str, concurrency: int) -> WorkerProcess:
        env = {ledger.WORKER_VARIABLE: name, "OPENAI_API_KEY": KEY_PREFIX + name}
        env[changing_tools.VERSION_VARIABLE] = str(self.version)
        if part == SPECIALIST:
            env[changing_tools.SPECIALIST_VARIABLE] = "1"
        elif part == PROXIED and self.proxy:
            env["GOALQ_REDIS_URL"] = self.proxy.url
        return self.fleet.start(concurrency, env=env, wait=False)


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
