"""The floor: Celery with goalq's pool and acknowledgements, and no state, results or events.

Run as a module, with a Redis URL and a number of threads, it is the worker.
"""

import pickle
import sys
from functools import cache
from typing import Any

from celery import Celery, signals
from redis import Redis

from bench.speed import stamps
from bench.speed.graphs import Graph


def make_app(url: str) -> Any:
    app = Celery("floor", set_as_current=False)
    app.conf.update(
        broker_read_url=url,
        broker_write_url=url,
        broker_pool_limit=1024,
        task_acks_late=True,
        task_ignore_result=True,
        worker_prefetch_multiplier=1,
        worker_disable_rate_limits=True,
    )
    redis = Redis.from_url(url, max_connections=4096)

    @cache
    def stored(run: str) -> tuple[Graph, dict[str, list[str]]]:
        graph = pickle.loads(redis.get(run))
        return graph, graph.dependants()

    @app.task(name="relay", shared=False)
    def relay(run: str, step: str) -> None:
        """Do a step, then send each step that it was the last to hold up."""
        graph, dependants = stored(run)
        stamps.work(run, step, graph.seconds[step])
        for later in dependants[step]:
            needed = len(graph.needs[later])
            if needed == 1 or redis.hincrby(f"{run}:met", later) == needed:
                relay.delay(run, later)

    app.task(name="work", shared=False)(stamps.work)
    return app


def _announce(**_: Any) -> None:
    print("Celery is ready on its queue.", file=sys.__stdout__, flush=True)


if __name__ == "__main__":
    signals.worker_ready.connect(_announce)
    flags = ["--pool=threads", f"--concurrency={sys.argv[2]}", "--without-mingle", "--without-gossip"]
    worker = make_app(sys.argv[1])
    worker.set_default()
    worker.worker_main(["worker", *flags])
