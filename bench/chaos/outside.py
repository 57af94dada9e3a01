"""The systems that goals wait for: senders of signals, and the worker of the owner's Celery app."""

import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.chaos import ledger, shop_app
from bench.chaos.goals import Errand
from bench.chaos.ledger import Ledger, Line
from bench.chaos.owner import Owner
from bench.chaos.waiting_goals import EARLY, RACES, SURE, TIMEOUT_SECONDS, payload_for
from tests.support.fleet import ROOT
from tests.support.redis_server import RedisServer

# How long after a step's call its signal is sent: the least and the most seconds.
_DELAYS = {
    SURE: (0, 0.1),
    RACES[0]: (TIMEOUT_SECONDS - 0.2, TIMEOUT_SECONDS + 0.1),
    RACES[1]: (0, TIMEOUT_SECONDS * 2),
}


class Signaller:
    """Sends each signal twice, the second time with a payload that no step may get."""

    def __init__(self, owner: Owner, book: Ledger, rng: random.Random) -> None:
        self._owner, self._ledger, self._rng = owner, book, rng
        self._read = 0
        self._planned: set[tuple[str, str]] = set()
        self._due: list[tuple[float, str, str]] = []

    def submit(self, errand: Errand) -> None:
        """Submit a goal that waits, after the signal for its first step."""
        goal_id, spec = self._owner.expect(errand)
        self._plan(goal_id, EARLY, 0)
        self.attend()
        self._owner.client.enqueue(spec, goal_id=goal_id)

    def attend(self) -> None:
        """Plan the signals of the calls that are new in the ledger, and send those that are due."""
        new, self._read = self._ledger.lines[self._read :], len(self._ledger.lines)
        for line in new:
            self._react(line)
        self._due.sort()
        while self._due and self._due[0][0] <= time.time():
            _, goal_id, step = self._due.pop(0)
            prefix = self._owner.errands[goal_id].fields["metadata"]["signals"]
            self._send(goal_id, step, f"{prefix}:{step}", payload_for(goal_id, step))

    def _react(self, line: Line) -> None:
        if (line.kind, line.name) == ("effect", "export"):
            self._send(line.goal, line.step, line.receipt, line.receipt)
        elif (line.kind, line.name) == ("began", "wait_for") and line.step in _DELAYS:
            self._plan(line.goal, line.step, line.at + self._rng.uniform(*_DELAYS[line.step]))

    def _plan(self, goal_id: str, step: str, at: float) -> None:
        if (goal_id, step) not in self._planned:
            self._planned.add((goal_id, step))
            self._due.append((at, goal_id, step))

    def _send(self, goal_id: str, step: str, name: str, payload: str) -> None:
        self._owner.client.signal(name, payload)
        self._ledger.write("signalled", goal=goal_id, step=step)
        self._owner.client.signal(name, "a second payload")


@contextmanager
def shop_worker(folder: Path, ledger_path: Path) -> Iterator[RedisServer]:
    """Run the Celery app's worker, and yield its broker."""
    with RedisServer(folder) as broker:
        env = {**os.environ, shop_app.BROKER_VARIABLE: broker.url, ledger.FILE_VARIABLE: str(ledger_path)}
        command = [sys.executable, "-m", "celery", "--quiet", "-A", shop_app.__name__, "worker", "-P", "solo"]
        command += ["--without-mingle", "--without-gossip"]
        with (
            (folder / "worker.log").open("wb") as log,
            subprocess.Popen(command, cwd=ROOT, env=env, stdout=log, stderr=log) as worker,
        ):
            try:
                yield broker
            finally:
                worker.kill()


def has_tasks(broker: RedisServer) -> bool:
    """Whether a task of the Celery app is queued or running."""
    return bool(broker.client.exists(shop_app.QUEUE, "unacked"))
