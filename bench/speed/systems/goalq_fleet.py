"""goalq as a user runs it: `goalq worker` processes with their defaults, and a client."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import goalq
from bench.speed.graphs import Graph
from bench.speed.stamps import Stamp
from bench.speed.systems.on_redis import OnRedis
from bench.speed.systems.system import RunFailed
from goalq.goal import Goal
from goalq.goal.parse import parse_spec
from goalq.settings import Settings
from goalq.testing import Request, ScriptedModel
from tests.support.fleet import Fleet


class Goalq(OnRedis):
    def __init__(
        self,
        threads: int,
        cap: float,
        *,
        workers: int = 1,
        tools: str = "bench.speed.systems.goalq_tools",
        env: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(threads, cap)
        # Redis's own setting decides, as for the peers. A newer Redis would otherwise sync for goalq alone.
        self._workers, self._tools, self._env = workers, tools, {"GOALQ_SYNC_WRITES": "0", **(env or {})}

    def open(self) -> None:
        super().open()
        fleet = Fleet(self.redis.url, self.folder, self.stamps.env | self._env, self._tools)
        self.resources.enter_context(fleet)
        self.processes += [fleet.start(self.threads, wait=False) for _ in range(self._workers)]
        self.client = self.resources.enter_context(goalq.Client(self.redis.url, settings=Settings()))
        for worker in self.processes:
            worker.wait_until_ready()

    def step(self, graph: Graph, step: str) -> dict[str, Any]:
        return {"tool": "work", "args": {"run": graph.run, "step": step, "seconds": graph.seconds[step]}}

    def start(self, graph: Graph) -> None:
        steps = [
            {"id": step, "depends_on": needs, **self.step(graph, step)} for step, needs in graph.needs.items()
        ]
        self.client.enqueue(parse_spec({"goal": graph.name, "plan": {"steps": steps}}), goal_id=graph.run)

    def confirm(self, graph: Graph) -> None:
        self.completed(graph.run)

    def completed(self, goal_id: str) -> Goal:
        goal = self.client.handle(goal_id).wait(self.left())
        if goal.status != "completed":
            raise RunFailed(f"A goal is {goal.status}: {goal.error}")
        return goal


class GoalqWithModel(Goalq):
    """Each step is a task that takes one call to a scripted model, which replies once `hold` returns."""

    def __init__(self, threads: int, cap: float, hold: Callable[[], object], workers: int = 1) -> None:
        super().__init__(threads, cap, workers=workers)
        self.hold = hold

    def open(self) -> None:
        self._env |= self.resources.enter_context(ScriptedModel(step=self._reply)).env
        super().open()

    def step(self, graph: Graph, step: str) -> dict[str, Any]:
        return {"task": f"Do part {step}."}

    def _reply(self, request: Request) -> str:
        start = time.monotonic()
        self.hold()
        self.stamps.add(str(request.goal_id), Stamp(str(request.step), start, time.monotonic()))
        return "Done."
