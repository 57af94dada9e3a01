"""Celery's global state, as a worker needs it when it shares its process with a user's own app."""

from typing import Any

from celery import _state
from celery.app.trace import setup_worker_optimizations


def route_tasks_to(app: Any, hostname: str) -> None:
    """Make pool threads look tasks up in `app`, without making it the process's default app."""
    default = _state.default_app
    setup_worker_optimizations(app, hostname)
    _state.set_default_app(default)


def allow_waiting_for_results() -> None:
    """Lift the ban on `result.get()` that a Celery worker puts on its whole process."""
    _state._set_task_join_will_block(False)
