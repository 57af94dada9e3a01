"""DBOS on SQLite. Its argument is `queues`, where any process may take a step, or `inline`."""

import sys
from typing import Any

from dbos import DBOS
from sqlalchemy import Engine, event

from bench.speed import stamps
from bench.speed.graphs import Graph
from bench.speed.peers import host

QUEUE = "speed"
POLL_SECONDS = 0.01

work = DBOS.step()(stamps.work)


@event.listens_for(Engine, "connect")
def _set_pragmas(connection: Any, _: Any) -> None:
    for pragma in host.PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


@DBOS.workflow()
def inline_chain(graph: Graph) -> None:
    for step in graph.needs:
        work(graph.run, step, graph.seconds[step])


@DBOS.workflow()
async def inline_graph(graph: Graph) -> None:
    # Reserved in a fixed order, so that a replay finds each step's record whichever starts first.
    places = {step: DBOS.reserve_step() for step in graph.needs}
    await host.flow_async(
        graph,
        lambda step: places[step].run_async(None, stamps.work_async, graph.run, step, graph.seconds[step]),
    )


@DBOS.workflow()
def queued_step(run: str, step: str, seconds: float) -> None:
    work(run, step, seconds)


@DBOS.workflow()
def queued_graph(graph: Graph) -> None:
    host.flow(
        graph,
        lambda step: DBOS.enqueue_workflow(QUEUE, queued_step, graph.run, step, graph.seconds[step]),
        lambda handles: [DBOS.wait_first(list(handles), polling_interval_sec=POLL_SECONDS)],
    )


@DBOS.workflow()
def queued_chain(run: str, steps: list[tuple[str, float]]) -> str | None:
    """Each step enqueues the next and returns its id, which spares a parent's polling."""
    work(run, *steps[0])
    return DBOS.enqueue_workflow(QUEUE, queued_chain, run, steps[1:]).workflow_id if steps[1:] else None


def start_queued(graph: Graph) -> host.Confirm:
    if not graph.is_chain():
        return DBOS.start_workflow(queued_graph, graph).get_result
    steps = [(step, graph.seconds[step]) for step in graph.needs]
    first = DBOS.enqueue_workflow(QUEUE, queued_chain, graph.run, steps).workflow_id
    return lambda: _follow(first)


def _follow(link: str | None) -> None:
    while link:
        link = DBOS.retrieve_workflow(link).get_result(polling_interval_sec=POLL_SECONDS)


def start_inline(graph: Graph) -> host.Confirm:
    return DBOS.start_workflow(inline_chain if graph.is_chain() else inline_graph, graph).get_result


if __name__ == "__main__":
    DBOS(config={"name": "speed", "system_database_url": "sqlite:///dbos.sqlite", "log_level": "WARNING"})
    DBOS.launch()
    if sys.argv[1] == "queues":
        DBOS.register_queue(QUEUE, polling_interval_sec=POLL_SECONDS)
    host.serve(start_queued if sys.argv[1] == "queues" else start_inline)
