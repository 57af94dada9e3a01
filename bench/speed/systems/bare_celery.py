"""Bare Celery, in two ways of passing from one step to the next."""

import pickle
import sys

from celery import chain

from bench.speed.graphs import Graph
from bench.speed.systems import celery_app
from bench.speed.systems.on_redis import OnRedis


class CeleryRelay(OnRedis):
    """Each task sends the tasks that it has made ready. This is exact for any graph, as no canvas is."""

    def open(self) -> None:
        super().open()
        self.app = self.resources.enter_context(celery_app.make_app(self.redis.url))
        command = [sys.executable, "-m", celery_app.__name__, self.redis.url, str(self.threads)]
        self.spawn(command).wait_until_ready()

    def start(self, graph: Graph) -> None:
        self.redis.client.set(graph.run, pickle.dumps(graph))
        for step in graph.sources():
            self.app.tasks["relay"].delay(graph.run, step)

    def confirm(self, graph: Graph) -> None:
        """It keeps no record of a run."""


class CeleryCanvas(CeleryRelay):
    """A chain is Celery's own `chain`, whose every message holds all the tasks still to come."""

    def start(self, graph: Graph) -> None:
        if not graph.is_chain():
            return super().start(graph)
        work = self.app.tasks["work"]
        chain([work.si(graph.run, step, graph.seconds[step]) for step in graph.needs], app=self.app).delay()
        return None
