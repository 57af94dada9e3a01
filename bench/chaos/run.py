"""One chaos run: feed goals while the saboteur works, let them end, then audit each."""

import random
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import goalq
from bench.chaos import (
    capped,
    changing_tools,
    goals,
    mutants,
    outside,
    shop_app,
    undo_goals,
    undo_tools,
    waiting_goals,
)
from bench.chaos.audit import DIED, LOST, STALE, TWICE, UNRENEWED, WAKING_SECONDS, Audit, Breach
from bench.chaos.changing_goals import changing_errand
from bench.chaos.saboteur import Saboteur
from bench.chaos.scene import Scene, open_scene
from bench.chaos.undo_audit import Span, overlaps
from tests.support.proxy import Proxy

WORKERS, THREADS, OPEN_GOALS = 3, 16, 30
# Half of them wait for a key, and the rest make one call at a time.
OPEN_KEYED_GOALS = 4 * OPEN_GOALS
CALL_SECONDS = 0.1
# Longer than the 30 s that an offer can wait after it was dropped several times.
STUCK_SECONDS = 90
MOST_LINES = 1000


@dataclass(frozen=True)
class Size:
    """The least that a run must contain."""

    goals: int
    kills: int
    freezes: int
    restarts: int
    messages: int
    """Dropped, and as many duplicated."""
    deploys: int
    silences: int
    changing_only: bool = False
    """Whether every goal calls the tools that deploys change. Otherwise one in eight does."""
    undos_only: bool = False
    """Whether every goal has a key and fails after its writes. Most kills then fall inside an undo."""

    def faults(self, rng: random.Random) -> list[str]:
        kills = ["kill_sender", "kill", "kill_sender", "kill_reader"]
        faults = list(
            islice(cycle(["kill_undo", "kill_undo", "kill"] if self.undos_only else kills), self.kills)
        )
        faults += ["freeze"] * self.freezes + ["restart"] * self.restarts + ["silence"] * self.silences
        faults += ["deploy"] * self.deploys
        return rng.sample(faults, len(faults))


SHORT = Size(goals=63, kills=4, freezes=1, restarts=1, messages=3, deploys=1, silences=0)
DEPLOYS = Size(
    goals=150, kills=0, freezes=0, restarts=0, messages=0, deploys=12, silences=2, changing_only=True
)
UNDOS = Size(goals=48, kills=3, freezes=0, restarts=0, messages=3, deploys=0, silences=0, undos_only=True)


def of_goals(count: int) -> Size:
    """A run of that many goals, with faults in proportion."""

    def per_thousand(faults: int) -> int:
        return max(1, count * faults // 1000)

    kills, freezes, restarts, messages, deploys, silences = map(per_thousand, (60, 15, 5, 100, 8, 5))
    return Size(count, kills, freezes, restarts, messages, deploys, silences)


@dataclass
class Findings:
    breaches: list[Breach] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    """Of the ledger's lines by kind, and of `goals`, `steps`, `blamed` and `stragglers`."""
    kinds: Counter[str] = field(default_factory=Counter)


def run(
    size: Size,
    folder: Path,
    seed: int,
    mutant: str = "",
    appendfsync: str = "always",
) -> Findings:
    """Stops at the first breach that shows while goals still run."""
    if mutant:
        mutants.check(mutant)
    if mutant == "no-key-queue":  # That safeguard is in the script that a client runs to submit.
        mutants.apply(mutant)
    rng = random.Random(seed)
    with (
        outside.shop_worker(folder / "shop", folder / "ledger.jsonl") as shop,
        open_scene(
            folder,
            [
                "bench.chaos.tampering",
                changing_tools.__name__,
                "bench.chaos.waiting_tools",
                undo_tools.__name__,
                capped.__name__,
            ],
            {mutants.VARIABLE: mutant, shop_app.BROKER_VARIABLE: shop.url},
            call_seconds=CALL_SECONDS,
            doubt_seconds=WAKING_SECONDS,
            appendfsync=appendfsync,
        ) as scene,
        closing(Proxy(scene.redis.port)) as proxy,
    ):
        scene.proxy = proxy if size.silences else None
        scene.owner.shop_has_tasks = partial(outside.has_tasks, shop)
        saboteur = Saboteur(scene, size.faults(rng), rng)
        try:
            breaches = _work(scene, saboteur, size, random.Random(seed))
        finally:
            saboteur.stop()
        return audit_all(scene, breaches)


def _errands(size: Size, rng: random.Random) -> Iterator[goals.Errand]:
    others, keyed = goals.mix(rng), undo_goals.pairs(8 if size.undos_only else 1.5)
    while size.undos_only:
        yield from next(keyed)
    while True:
        yield from islice(others, 0 if size.changing_only else 4)
        yield changing_errand()
        if not size.changing_only:
            yield waiting_goals.waiting_errand()
            yield from next(keyed)
            yield capped.capped_errand()


def _work(scene: Scene, saboteur: Saboteur, size: Size, rng: random.Random) -> list[Breach]:
    owner, errands, watch = scene.owner, _errands(size, rng), Watch(scene)
    signaller = outside.Signaller(owner, scene.ledger, rng)
    scene.staff(WORKERS, THREADS)
    for worker in scene.workers.values():
        worker.wait_until_ready()
    while (feeding := len(owner.errands) < size.goals or not saboteur.done) or owner.open:
        if saboteur.redis_is_up:
            scene.staff(WORKERS, THREADS)
        if feeding and len(owner.open) < (OPEN_KEYED_GOALS if size.undos_only else OPEN_GOALS):
            errand = next(errands)
            (signaller if errand.kind == waiting_goals.KIND else owner).submit(errand)
        were_open = set(owner.open)
        breaches = watch.step()
        signaller.attend()
        if size.changing_only:  # No worker wakes late in such a run, so a goal's audit need not wait.
            breaches += _audit_now(scene, were_open - owner.open)
        breaches += [Breach(DIED, f"Worker {n}: {w.log()[-2000:]}") for n, w in scene.remove_dead().items()]
        if breaches:
            return breaches
        saboteur.act(len(owner.errands) / size.goals)
    return []


def _audit_now(scene: Scene, goal_ids: set[str]) -> list[Breach]:
    scene.ledger.catch_up()
    audits = (Audit(scene.owner.client, scene.ledger, name, scene.owner.errands[name]) for name in goal_ids)
    return [breach for audit in audits for breach in audit.breaches()]


class Watch:
    """Lets the owner attend to the goals, and looks for the breaches that show at once."""

    def __init__(self, scene: Scene) -> None:
        self._ledger, self._owner = scene.ledger, scene.owner
        self._read = 0
        self._progress, self._since = 0, time.monotonic()

    def step(self) -> list[Breach]:
        time.sleep(0.03)
        self._ledger.catch_up()
        self._owner.attend()
        new, self._read = self._ledger.lines[self._read :], len(self._ledger.lines)
        effects = [line for line in new if line.kind == "effect"]
        twice = [line for line in effects if self._ledger.of(line.goal, "effect", line.step)[0] is not line]
        stale = [line for line in new if line.kind == "stale_write"]
        return [
            *(
                Breach(STALE, f"Goal {line.goal}: worker {line.worker} wrote to {line.step}.")
                for line in stale
            ),
            *(Breach(TWICE, f"Goal {line.goal}: {line.step} had its effect again.") for line in twice),
            *(Breach(UNRENEWED, f"Worker {line.worker}.") for line in new if line.kind == "unrenewed"),
            *(Breach(LOST, surprise) for surprise in self._owner.surprises),
            *(Breach(LOST, f"Goal {goal_id} never told of its end.") for goal_id in self._stuck()),
        ]

    def _stuck(self) -> set[str]:
        """The open goals once nothing happens any more; before that, those that go round in circles."""
        owner, ledger = self._owner, self._ledger
        if (progress := ledger.counts["began"] + len(owner.errands) - len(owner.open)) != self._progress:
            self._progress, self._since = progress, time.monotonic()
        if time.monotonic() - self._since > STUCK_SECONDS:
            return owner.open
        return {goal_id for goal_id in owner.open if len(ledger.by_goal[goal_id]) > MOST_LINES}


def audit_all(scene: Scene, breaches: list[Breach]) -> Findings:
    ledger, owner = scene.ledger, scene.owner
    ledger.catch_up()
    findings = Findings(list(breaches), Counter(ledger.counts))
    spans: list[Span] = []
    for goal_id, errand in owner.errands.items():
        if goal_id in owner.open:
            continue
        try:
            audit = Audit(owner.client, ledger, goal_id, errand)
        except goalq.NotFound:
            findings.breaches.append(Breach(LOST, f"Goal {goal_id} is not in the store."))
            continue
        findings.breaches += [breach for breach in audit.breaches() if breach not in breaches]
        findings.kinds[errand.kind] += 1
        findings.counts.update(goals=1, steps=len(audit.goal.steps))
        findings.counts.update(blamed=int(audit.blamed), stragglers=audit.stragglers)
        findings.counts.update(undone=len(audit.goal.undone), standing=len(audit.goal.standing))
        findings.counts.update(denied=sum(step.error_code == "denied" for step in audit.goal.steps))
        spans += audit.spans()
        findings.counts.update(code=int(bool(audit.readers)), code_resumed=int(len(audit.readers) > 1))
        findings.counts.update(
            waiting_goals.outcomes(audit.goal) if errand.kind == waiting_goals.KIND else ()
        )
    findings.counts.update(keyed=len(spans))
    findings.breaches += [Breach(*found) for found in overlaps(spans)]
    return findings
