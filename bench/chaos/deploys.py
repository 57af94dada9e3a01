"""A rolling deploy, which replaces the workers one at a time."""

import random
import time

from bench.chaos.changing_goals import INTERRUPTIBLE
from bench.chaos.scene import Scene

# How long the old and the new workers share the queue after each replacement.
MIXED_SECONDS = 1
# A worker that is to be killed inside a changing tool is drained instead, if it calls none for this long.
LONGEST_AIM_SECONDS = 5


class Rollout:
    """Drains some of the old workers, and kills the others inside a call of each changing tool in turn."""

    def __init__(self, scene: Scene, rng: random.Random) -> None:
        self._scene = scene
        self._old = set(scene.workers)
        scene.version += 1
        self._drained = rng.choice(sorted(self._old)) if self._old else None
        self._ready_at: float | None = None

    def advance(self) -> bool:
        """Replace the next worker if it is time. Returns whether the deploy is complete."""
        scene = self._scene
        self._old &= scene.workers.keys()
        if not scene.ready:
            self._ready_at = None
            return False
        self._ready_at = self._ready_at or time.monotonic()
        if not self._old:
            return not scene.draining
        if (waited := time.monotonic() - self._ready_at) >= MIXED_SECONDS:
            self._replace_one(impatient=waited > LONGEST_AIM_SECONDS)
        return False

    def _replace_one(self, impatient: bool) -> None:
        scene = self._scene
        tool = INTERRUPTIBLE[scene.ledger.counts["kill"] % len(INTERRUPTIBLE)]
        calls = [call for call in scene.ledger.under_way.values() if call.name == tool]
        # A repeat shows only if the first call had its effect.
        busy = {call.worker for call in calls if scene.ledger.of(call.goal, "effect", call.step)}
        busy &= self._old - {self._drained}
        if busy:
            scene.kill(min(busy))
        elif impatient or self._old == {self._drained}:
            scene.drain(min(self._old))
        else:
            return
        self._ready_at = None
