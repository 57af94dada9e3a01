"""DBOS on SQLite. Its argument is `queues`, where any process may take a step, or `inline`."""

import sqlite3
import sys
import threading
from typing import Any

from dbos import DBOS, SetWorkflowID
from sqlalchemy import Engine, event

from bench.speed import stamps
from bench.speed.graphs import Graph
from bench.speed.peers import host

QUEUE = "speed"
POLL_SECONDS = 0.01

work = DBOS.step()(stamps.work)
graphs: dict[str, tuple[Graph, dict[str, list[str]]]] = {}
# Stands for a table in the application's own database.
joins, joins_lock = sqlite3.connect("joins.sqlite", check_same_thread=False), threading.Lock()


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


@DBOS.step()
def work_and_count(run: str, step: str) -> list[str]:
    """Do a step, and return those that it was the last to hold up. A repeat counts nothing twice."""
    graph, dependants = graphs[run]
    stamps.work(run, step, graph.seconds[step])
    return [later for later in dependants[step] if _all_met(graph, later, step)]


def _all_met(graph: Graph, later: str, step: str) -> bool:
    if len(graph.needs[later]) == 1:
        return True
    name = f"{graph.run}:{later}"
    with joins_lock, joins:
        joins.execute("INSERT OR IGNORE INTO met VALUES (?, ?)", (name, step))
        [met] = joins.execute("SELECT count(*) FROM met WHERE later = ?", (name,)).fetchone()
    return met == len(graph.needs[later])


@DBOS.workflow()
def queued_step(run: str, step: str) -> None:
    """Each step enqueues the next ones. A parent that polled for them would cost more than the steps do."""
    for later in work_and_count(run, step):
        enqueue(run, later)


def enqueue(run: str, step: str) -> None:
    with SetWorkflowID(f"{run}:{step}"):
        DBOS.enqueue_workflow(QUEUE, queued_step, run, step)


def start_queued(graph: Graph) -> host.Confirm:
    graphs[graph.run] = graph, graph.dependants()
    for step in graph.sources():
        enqueue(graph.run, step)
    return lambda: [
        DBOS.retrieve_workflow(f"{graph.run}:{step}").get_result(polling_interval_sec=POLL_SECONDS)
        for step in graph.needs
    ]


def start_inline(graph: Graph) -> host.Confirm:
    return DBOS.start_workflow(inline_chain if graph.is_chain() else inline_graph, graph).get_result


if __name__ == "__main__":
    _set_pragmas(joins, None)
    joins.execute("CREATE TABLE met (later, step, PRIMARY KEY (later, step))")
    DBOS(config={"name": "speed", "system_database_url": "sqlite:///dbos.sqlite", "log_level": "WARNING"})
    DBOS.launch()
    if sys.argv[1] == "queues":
        DBOS.register_queue(QUEUE, polling_interval_sec=POLL_SECONDS)
    host.serve(start_queued if sys.argv[1] == "queues" else start_inline)
