"""goalq as a user runs it: `goalq worker` processes with their defaults, and a client."""

from collections.abc import Mapping

import goalq
from bench.speed.graphs import Graph
from bench.speed.systems.on_redis import OnRedis
from bench.speed.systems.system import RunFailed
from goalq.client.handle import Handle
from goalq.goal import Goal
from goalq.settings import Settings
from tests.support.fleet import Fleet


class Goalq(OnRedis):
    def __init__(
        self,
        threads: int,
        cap: float,
        tools: str = "bench.speed.systems.goalq_tools",
        env: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(threads, cap)
        self._tools, self._env = tools, dict(env or {})
        self._handles: dict[str, Handle] = {}

    def open(self) -> None:
        super().open()
        fleet = Fleet(self.redis.url, self.folder, self.stamps.env | self._env, self._tools)
        self._fleet = self.resources.enter_context(fleet)
        self.client = self.resources.enter_context(goalq.Client(self.redis.url, settings=Settings()))
        self.grow_to(1)

    def grow_to(self, workers: int) -> None:
        while len(self.processes) < workers:
            self.processes.append(self._fleet.start(self.threads, wait=False))
        for worker in self.processes:
            worker.wait_until_ready()

    def start(self, graph: Graph) -> None:
        steps = [
            {
                "id": step,
                "tool": "work",
                "args": {"run": graph.run, "step": step, "seconds": graph.seconds[step]},
                "depends_on": needs,
            }
            for step, needs in graph.needs.items()
        ]
        self._handles[graph.run] = self.client.submit(graph.name, plan={"steps": steps})

    def confirm(self, graph: Graph) -> None:
        self.completed(self._handles.pop(graph.run))

    def completed(self, handle: Handle) -> Goal:
        goal = handle.wait(self.left())
        if goal.status != "completed":
            raise RunFailed(f"A goal is {goal.status}: {goal.error}")
        return goal
