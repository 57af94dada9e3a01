"""Several workers under one command, each in a process of its own."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import typer

from goalq.connection import locate
from goalq.errors import SetupError
from goalq_api.cli import exit_codes, terminal
from goalq_api.cli.child_process import ChildProcess, handed_down, stop_all
from goalq_api.cli.flags import Given
from goalq_api.cli.graceful_shutdown import interruptible
from goalq_api.cli.setting_flags import settings_from
from goalq_api.local_model import needs_server

_LOOK_SECONDS = 0.5


def run_workers(count: int, flags: list[str], given: Given) -> None:
    """Keep `count` workers running until a signal drains them, or one finds its set-up bad."""
    settings, (env, level) = settings_from(given), handed_down(given)
    if needs_server(settings):
        raise SetupError("Each process would load its own copy of the local model. Use one process.")
    start, workers = partial(ChildProcess, ["worker", *flags, *level], env), []
    with suppress(KeyboardInterrupt), interruptible():
        if locate(settings).mode == "memory":
            raise SetupError("Processes cannot share an in-memory store. Set GOALQ_REDIS_URL.")
        try:
            for _ in range(count):
                workers.append(start())
            while True:
                time.sleep(_LOOK_SECONDS)
                _replace_dead(workers, start)
        finally:
            stop_all(workers)
    if any(worker.process.returncode == exit_codes.FAILED for worker in workers):
        raise typer.Exit(exit_codes.FAILED)


def _replace_dead(workers: list[ChildProcess], start: Callable[[], ChildProcess]) -> None:
    for index, worker in enumerate(workers):
        if worker.running:
            continue
        if (status := worker.process.returncode) == exit_codes.BAD_INPUT:
            raise typer.Exit(status)
        terminal.say(f"Worker process {worker.process.pid} ended with the status {status}. Starting another.")
        worker.request_stop()
        workers[index] = start()
