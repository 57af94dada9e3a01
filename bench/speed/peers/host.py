"""What the peers' processes share: taking graphs from the benchmark, and starting steps as they get ready."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterable
from graphlib import TopologicalSorter
from multiprocessing.connection import Listener
from typing import Any, TypeVar

from bench.speed.graphs import Graph

T = TypeVar("T")

SOCKET = "peer.sock"
# Like Redis's `appendfsync everysec`, these lose nothing with a process and do not sync at each commit.
PRAGMAS = ("journal_mode=WAL", "synchronous=NORMAL")

Confirm = Callable[[], object]
"""Returns once the peer calls the run a success, and raises otherwise."""


def serve(start: Callable[[Graph], Confirm]) -> None:
    """A graph is started. A run's id is answered once that run is confirmed."""
    runs: dict[str, Confirm] = {}
    with Listener(SOCKET, "AF_UNIX") as listener:
        print(f"The peer is ready on {SOCKET}.", flush=True)
        with listener.accept() as link:
            while True:
                request = link.recv()
                if isinstance(request, Graph):
                    runs[request.run] = start(request)
                else:
                    runs.pop(request)()
                    link.send(request)


def flow(graph: Graph, launch: Callable[[str], T], finished: Callable[[Collection[T]], Iterable[T]]) -> None:
    """Each step waits for its dependencies alone. `finished` blocks until some launched steps have ended."""
    order = TopologicalSorter(graph.needs)
    order.prepare()
    running: dict[T, str] = {}
    while order.is_active():
        running |= {launch(step): step for step in order.get_ready()}
        order.done(*[running.pop(handle) for handle in finished(running)])


async def flow_async(graph: Graph, run: Callable[[str], Awaitable[Any]]) -> None:
    """The same, with a task for each step."""
    tasks: dict[str, asyncio.Task[None]] = {}

    async def when_ready(step: str) -> None:
        for need in graph.needs[step]:
            await tasks[need]
        await run(step)

    for step in graph.needs:
        tasks[step] = asyncio.create_task(when_ready(step))
    await asyncio.gather(*tasks.values())
