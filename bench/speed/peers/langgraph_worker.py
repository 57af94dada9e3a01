"""LangGraph, with a checkpoint in SQLite before each next step. Its argument is `graph` or `functional`."""

import sqlite3
import sys
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import partial
from graphlib import TopologicalSorter
from typing import Any, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph

from bench.speed import stamps
from bench.speed.graphs import Graph
from bench.speed.peers import host

# Runs and steps at once. More runs than this only contend for the interpreter and the one connection.
RUNS, STEPS = 16, 1000

connection = sqlite3.connect("langgraph.sqlite", check_same_thread=False)
saver = SqliteSaver(connection)
pool = ThreadPoolExecutor(RUNS)
compiled: dict[str, Any] = {}
work = task(stamps.work)


class State(TypedDict):
    run: str


def node(step: str, seconds: float, state: State) -> None:
    stamps.work(state["run"], step, seconds)


def state_graph(graph: Graph) -> Any:
    builder = StateGraph(State)
    for step, needs in graph.needs.items():
        builder.add_node(step, partial(node, step, graph.seconds[step]))
        builder.add_edge(needs if len(needs) > 1 else next(iter(needs), START), step)
    return builder.compile(checkpointer=saver)


def functional(graph: Graph) -> Any:
    @entrypoint(checkpointer=saver)
    def flow(state: State) -> None:
        order = TopologicalSorter(graph.needs)
        order.prepare()
        running: dict[Future[None], str] = {}
        while order.is_active():
            running |= {work(state["run"], step, graph.seconds[step]): step for step in order.get_ready()}
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                future.result()
                order.done(running.pop(future))

    return flow


def start(graph: Graph) -> host.Confirm:
    if graph.name not in compiled:
        compiled[graph.name] = {"graph": state_graph, "functional": functional}[sys.argv[1]](graph)
    config = {"configurable": {"thread_id": graph.run}, "max_concurrency": STEPS, "recursion_limit": 10_000}
    return pool.submit(compiled[graph.name].invoke, {"run": graph.run}, config, durability="sync").result


if __name__ == "__main__":
    for pragma in host.PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
    host.serve(start)
