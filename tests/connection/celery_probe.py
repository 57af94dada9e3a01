"""A small Celery app, to show that a URL carries chains and chords."""

from contextlib import contextmanager

from celery import Celery, chord
from celery.contrib.testing.worker import start_worker

from goalq.connection import celery_config


@contextmanager
def running_app(url):
    app = Celery("probe", set_as_current=False)
    app.conf.update(celery_config(url), task_acks_late=True, worker_hijack_root_logger=False)
    app.conf.broker_transport_options["polling_interval"] = 0.1
    app.task(name="add", shared=False)(add)
    app.task(name="total", shared=False)(total)
    with app, start_worker(app, pool="threads", concurrency=4, perform_ping_check=False, loglevel="WARNING"):
        yield app


def add(a, b):
    return a + b


def total(numbers):
    return sum(numbers)


def run_canvas(app):
    """Comes to 116."""
    branches = [app.signature("add", (n, n)) | app.signature("add", (1,)) for n in range(4)]
    canvas = chord(branches, app.signature("total"), app=app) | app.signature("add", (100,))
    return canvas.apply_async().get(timeout=30)
