"""Makes the faults of a run. A fault is written to the ledger only once it has happened."""

import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from bench.chaos.deploys import Rollout
from bench.chaos.goals import CODE, LETTER, READS
from bench.chaos.ledger import Line
from bench.chaos.model import MODEL
from bench.chaos.scene import LEASE_SECONDS, PROXIED, Scene
from bench.chaos.tools import UNDO

GAP_SECONDS = 0.6
TRIES_A_FAULT = 3
LONGEST_FREEZE_SECONDS = 3 * LEASE_SECONDS
LONGEST_WAKING_SECONDS = 10
OUTAGE_SECONDS = (0.2, 1.5 * LEASE_SECONDS)
# A heartbeat needs half a lease to replace its connection. The rest is for a machine that is overloaded.
LONGEST_SILENCE_SECONDS = 3 * LEASE_SECONDS


@dataclass
class _Freeze:
    call: Line
    since: float
    thawed: float | None = None
    overtaken: bool = False


class Saboteur:
    """Works through `faults`: kills of several aims, `freeze`, `restart`, `silence` and `deploy`.

    Each waits for a call to hit. None starts during a deploy, or before a silenced heartbeat is back.
    """

    def __init__(self, scene: Scene, faults: list[str], rng: random.Random) -> None:
        self._scene, self._ledger, self._rng = scene, scene.ledger, rng
        self._faults, self._total = list(faults), len(faults)
        self._tries_left = TRIES_A_FAULT * len(faults)
        self._next_at = 0.0
        self._freeze: _Freeze | None = None
        self._restart: threading.Timer | None = None
        self._rollout: Rollout | None = None
        self._silenced: tuple[str, float] | None = None

    @property
    def done(self) -> bool:
        return not self._faults and not (self._freeze or self._rollout or self._silenced)

    @property
    def redis_is_up(self) -> bool:
        return not (self._restart and self._restart.is_alive())

    def act(self, progress: float) -> None:
        """`progress`, from 0 to 1, spreads the faults over the run."""
        if self._freeze and self._freeze.thawed:
            self._spare_until_fenced(self._freeze, self._freeze.thawed)
        elif self._freeze:
            self._thaw_if_due(self._freeze)
        if self._rollout:
            return self._roll_on(self._rollout)
        if self._silenced:
            return self._await_heartbeat(*self._silenced)
        if self._is_due(progress) and time.monotonic() >= self._next_at and self._inject(self._faults[0]):
            self._faults.pop(0)
            self._next_at = time.monotonic() + GAP_SECONDS * self._rng.uniform(0.5, 1.5)
        return None

    def _is_due(self, progress: float) -> bool:
        return bool(self._faults) and progress >= 1 - len(self._faults) / self._total

    def stop(self) -> None:
        if self._restart:
            self._restart.join()

    def _inject(self, fault: str) -> bool:
        aims: dict[str, tuple[Callable[[Line], bool], Callable[[Line], None]]] = {
            "kill": (lambda call: True, self._kill),
            "kill_sender": (lambda call: call.name == "send", self._kill_sender),
            "kill_undo": (lambda call: call.step.startswith(UNDO), self._kill),
            "kill_reader": (self._follows_a_read, self._kill),
            "freeze": (self._precedes_an_email, self._pause),
            # A worker that has never reached Redis takes its address for wrong, and exits.
            "restart": (lambda call: self._scene.ready, self._restart_redis),
            "silence": (self._is_proxied, self._silence),
            "deploy": (lambda call: self._freeze is None, self._deploy),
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

    def _follows_a_read(self, call: Line) -> bool:
        """The code step has recorded reads, and more to make."""
        return call.step == CODE and 2 <= len(self._ledger.of(call.goal, "began", CODE)) <= READS - 3

    def _kill(self, call: Line) -> None:
        self._scene.kill(call.worker)

    def _kill_sender(self, call: Line) -> None:
        self._kill(call)
        self._ledger.catch_up()
        if call.receipt not in self._ledger.under_way:  # The call ended first.
            self._try_again("kill_sender")

    def _try_again(self, fault: str) -> None:
        """Once the tries are used up, the run ends with too few faults."""
        if self._tries_left > 0:
            self._tries_left -= 1
            self._faults.insert(0, fault)

    def _pause(self, call: Line) -> None:
        self._scene.workers[call.worker].pause()
        self._ledger.write("freeze", worker=call.worker)
        self._freeze = _Freeze(call, time.time())

    def _thaw_if_due(self, freeze: _Freeze) -> None:
        """Wake it once another worker has taken its step over."""
        worker, calls = freeze.call.worker, self._ledger.of(freeze.call.goal, "began", freeze.call.step)
        overtaken = calls[-1].worker != worker and calls[-1].at > freeze.since
        if overtaken or time.time() - freeze.since > LONGEST_FREEZE_SECONDS:
            self._ledger.write("thaw", worker=worker)
            self._scene.workers[worker].resume()
            freeze.thawed = time.time()
            freeze.overtaken = overtaken

    def _spare_until_fenced(self, freeze: _Freeze, thawed: float) -> None:
        """Wait for it to write with its old lease. A freeze that did not come to that is made again."""
        fenced = any(
            line.worker == freeze.call.worker and line.at > thawed for line in self._ledger.of("", "fenced")
        )
        if fenced or time.time() - thawed > LONGEST_WAKING_SECONDS:
            self._freeze = None
            if fenced and freeze.overtaken:
                self._ledger.write("overtaken", worker=freeze.call.worker)
            else:
                self._try_again("freeze")

    def _restart_redis(self, _: Line) -> None:
        """It comes back on another thread, so that the owner's client meets the outage too."""
        self.stop()
        self._scene.redis.kill()
        self._ledger.write("restart")
        self._restart = threading.Timer(self._rng.uniform(*OUTAGE_SECONDS), self._scene.redis.start)
        self._restart.start()

    def _deploy(self, _: Line) -> None:
        self._rollout = Rollout(self._scene, self._rng)

    def _roll_on(self, rollout: Rollout) -> None:
        if rollout.advance():
            self._ledger.write("deploy")
            self._rollout = None

    def _is_proxied(self, call: Line) -> bool:
        return self.redis_is_up and call.worker == self._scene.parts[PROXIED]

    def _silence(self, call: Line) -> None:
        """The worker still holds the call's lease, since it cannot record the call's end."""
        assert self._scene.proxy
        self._scene.proxy.silence()
        self._ledger.write("silence", worker=call.worker)
        self._silenced = call.worker, time.time()

    def _await_heartbeat(self, worker: str, since: float) -> None:
        # A renewal that was answered just before the silence may be noted just after it.
        if self._ledger.renewed.get(worker, 0) > since + LEASE_SECONDS / 2:
            self._silenced = None
        elif time.time() - since > LONGEST_SILENCE_SECONDS:
            self._ledger.write("unrenewed", worker=worker)
            self._silenced = None
