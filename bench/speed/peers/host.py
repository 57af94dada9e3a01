"""What the peers' processes share: taking graphs from the benchmark, and starting steps as they get ready."""

import asyncio
from collections.abc import Awaitable, Callable
from multiprocessing.connection import Listener
from typing import Any

from bench.speed.graphs import Graph
from bench.speed.options import syncs

SOCKET = "peer.sock"
# FULL is like Redis's `appendfsync always`. NORMAL, like `everysec`, loses nothing with a process.
PRAGMAS = ("journal_mode=WAL", f"synchronous={'FULL' if syncs() else 'NORMAL'}")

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


async def flow_async(graph: Graph, run: Callable[[str], Awaitable[Any]]) -> None:
    """Each step waits for its own dependencies alone."""
    tasks: dict[str, asyncio.Task[None]] = {}

    async def when_ready(step: str) -> None:
        for need in graph.needs[step]:
            await tasks[need]
        await run(step)

    for step in graph.needs:
        tasks[step] = asyncio.create_task(when_ready(step))
    await asyncio.gather(*tasks.values())
