"""Kills and freezes workers, and kills Redis. A fault is written to the ledger only once it has happened."""

import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from bench.chaos.goals import LETTER
from bench.chaos.ledger import Line
from bench.chaos.model import MODEL
from bench.chaos.scene import LEASE_SECONDS, Scene

GAP_SECONDS = 0.6
LONGEST_FREEZE_SECONDS = 3 * LEASE_SECONDS
LONGEST_WAKING_SECONDS = 10
OUTAGE_SECONDS = (0.2, 1.5 * LEASE_SECONDS)


@dataclass
class _Freeze:
    call: Line
    since: float
    thawed: float | None = None


class Saboteur:
    """Works through `faults`: `kill`, `kill_sender`, `freeze` and `restart`. Each waits for a call to hit."""

    def __init__(self, scene: Scene, faults: list[str], rng: random.Random) -> None:
        self._scene, self._ledger, self._rng = scene, scene.ledger, rng
        self._faults, self._total = list(faults), len(faults)
        self._next_at = 0.0
        self._freeze: _Freeze | None = None
        self._restart: threading.Timer | None = None

    @property
    def done(self) -> bool:
        return not self._faults and self._freeze is None

    def act(self, progress: float) -> None:
        """`progress`, from 0 to 1, spreads the faults over the run."""
        if self._freeze and self._freeze.thawed:
            self._spare_until_fenced(self._freeze, self._freeze.thawed)
        elif self._freeze:
            self._thaw_if_due(self._freeze)
        due = self._faults and progress >= 1 - len(self._faults) / self._total
        if due and time.monotonic() >= self._next_at and self._inject(self._faults[0]):
            self._faults.pop(0)
            self._next_at = time.monotonic() + GAP_SECONDS * self._rng.uniform(0.5, 1.5)

    def stop(self) -> None:
        if self._restart:
            self._restart.join()

    def _inject(self, fault: str) -> bool:
        aims: dict[str, tuple[Callable[[Line], bool], Callable[[Line], None]]] = {
            "kill": (lambda call: True, self._kill),
            "kill_sender": (lambda call: call.name == "send", self._kill_sender),
            "freeze": (self._precedes_an_email, self._pause),
            "restart": (lambda call: True, self._restart_redis),
        }
        fits, strike = aims[fault]
        awake = self._scene.workers.keys() - {self._freeze and self._freeze.call.worker}
        calls = [call for call in self._ledger.under_way.values() if call.worker in awake and fits(call)]
        if calls:
            strike(self._rng.choice(calls))
        return bool(calls)

    def _precedes_an_email(self, call: Line) -> bool:
        """The worst moment to fall asleep, since the worker wakes up about to send it."""
        sent = self._ledger.of(call.goal, "effect", call.step)
        return self._freeze is None and (call.step, call.name) == (LETTER, MODEL) and not sent

    def _kill(self, call: Line) -> None:
        self._scene.workers.pop(call.worker).kill()
        self._ledger.write("kill", worker=call.worker)

    def _kill_sender(self, call: Line) -> None:
        self._kill(call)
        self._ledger.catch_up()
        if call.receipt not in self._ledger.under_way:  # The call ended first.
            self._faults.insert(0, "kill_sender")

    def _pause(self, call: Line) -> None:
        self._scene.workers[call.worker].pause()
        self._ledger.write("freeze", worker=call.worker)
        self._freeze = _Freeze(call, time.time())

    def _thaw_if_due(self, freeze: _Freeze) -> None:
        """Wake it once another worker has taken its step over. A freeze that ends otherwise is made again."""
        worker, calls = freeze.call.worker, self._ledger.of(freeze.call.goal, "began", freeze.call.step)
        overtaken = calls[-1].worker != worker and calls[-1].at > freeze.since
        if overtaken or time.time() - freeze.since > LONGEST_FREEZE_SECONDS:
            self._ledger.write("thaw", worker=worker)
            self._scene.workers[worker].resume()
            freeze.thawed = time.time()
            if overtaken:
                self._ledger.write("overtaken", worker=worker)
            else:
                self._faults.insert(0, "freeze")

    def _spare_until_fenced(self, freeze: _Freeze, thawed: float) -> None:
        """A worker that was killed as it woke would never try to write with its old lease."""
        fenced = any(
            line.worker == freeze.call.worker and line.at > thawed for line in self._ledger.of("", "fenced")
        )
        if fenced or time.time() - thawed > LONGEST_WAKING_SECONDS:
            self._freeze = None

    def _restart_redis(self, _: Line) -> None:
        """It comes back on another thread, so that the owner's client meets the outage too."""
        self.stop()
        self._scene.redis.kill()
        self._ledger.write("restart")
        self._restart = threading.Timer(self._rng.uniform(*OUTAGE_SECONDS), self._scene.redis.start)
        self._restart.start()
