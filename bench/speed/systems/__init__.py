"""The systems that are compared, by the names that `--systems` takes."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from bench.speed.systems.bare_celery import CeleryCanvas, CeleryRelay
from bench.speed.systems.goalq_fleet import Goalq
from bench.speed.systems.hosted import Hosted, Temporal
from bench.speed.systems.system import System


class Entrant(NamedTuple):
    label: str
    make: Callable[[int, float], System]
    distributed: bool = True


SYSTEMS = {
    "goalq": Entrant("goalq", Goalq),
    "celery": Entrant("bare Celery", CeleryCanvas),
    "celery-relay": Entrant("bare Celery, no canvas", CeleryRelay),
    "temporal": Entrant("Temporal", Temporal),
    "dbos-queues": Entrant("DBOS queues", partial(Hosted, "dbos_worker", "queues")),
    "dbos": Entrant("DBOS, one process", partial(Hosted, "dbos_worker", "inline"), False),
    "langgraph": Entrant("LangGraph StateGraph", partial(Hosted, "langgraph_worker", "graph"), False),
    "langgraph-functional": Entrant(
        "LangGraph functional", partial(Hosted, "langgraph_worker", "functional"), False
    ),
}
