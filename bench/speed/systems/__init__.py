"""The systems that are compared, by the names that `--systems` takes."""

from collections.abc import Callable
from typing import NamedTuple

from bench.speed.systems.bare_celery import CeleryCanvas, CeleryRelay
from bench.speed.systems.goalq_fleet import Goalq
from bench.speed.systems.system import System


class Entrant(NamedTuple):
    label: str
    make: Callable[[int, float], System]
    distributed: bool = True


SYSTEMS = {
    "goalq": Entrant("goalq", Goalq),
    "celery": Entrant("bare Celery", CeleryCanvas),
    "celery-relay": Entrant("bare Celery, no canvas", CeleryRelay),
}
