from contextlib import suppress
from typing import Annotated

import typer

from goalq.connection import locate
from goalq.errors import SetupError
from goalq.settings import DEFAULT_QUEUE, Settings
from goalq_api.cli import exit_codes, flag_parsers, terminal
from goalq_api.cli.flags import Given, with_flags
from goalq_api.cli.graceful_shutdown import Concurrency, GracefulWorker, interruptible
from goalq_api.cli.setting_flags import REDIS, WORKER, settings_from
from goalq_api.cli.views import formatting
from goalq_api.cli.worker_processes import run_workers
from goalq_api.local_model import serve_local
from goalq_workers import cores
from goalq_workers.app.factory import DEFAULT_CONCURRENCY
from goalq_workers.worker import Worker

Queues = Annotated[
    list[str] | None, typer.Option("--queue", metavar="NAME", help="Repeatable, or with commas (goalq).")
]
Processes = Annotated[
    int, typer.Option(min=0, max=1024, metavar="N", help="How many workers to run. 0 is one for each core.")
]


@with_flags(given=WORKER | REDIS)
def worker(
    queue: Queues = None,
    concurrency: Concurrency = DEFAULT_CONCURRENCY,
    processes: Processes = 1,
    *,
    given: Given,
) -> None:
    """Run a Celery worker in this process, or several as its children.

    SIGTERM or Ctrl-C lets calls under way finish and hands their steps over. A second one exits at once.
    """
    queues = flag_parsers.names(queue or ()) or [DEFAULT_QUEUE]
    if (count := processes or cores.count()) > 1:
        run_workers(count, [f"--concurrency={concurrency}", *(f"--queue={name}" for name in queues)], given)
        return
    # Stopped before it took any work, a worker has nothing to drain.
    with suppress(KeyboardInterrupt), interruptible(), serve_local(settings_from(given)) as settings:
        working = Worker(settings, queues=queues, concurrency=concurrency)
        with GracefulWorker(working, exit_codes.FAILED) as graceful:
            announce(working, settings, queues, concurrency)
            while not graceful.stopping:
                if working.wait(0.2) and not graceful.stopping:
                    raise SetupError("The worker stopped by itself. Its log says why.")
        terminal.say("Stopped.")


def announce(working: Worker, settings: Settings, queues: list[str], concurrency: int) -> None:
    """Print that the worker is ready, and warn if it has no model."""
    runtime = working.open()
    if missing := runtime.gateway.missing():
        terminal.say(f"This worker has no model, so it can run only plans of tool steps. {missing}")
    terminal.say(
        f"Worker {working.name} is ready on {', '.join(queues)}: {formatting.count(concurrency, 'thread')}, "
        f"{formatting.count(len(runtime.toolbox.tools), 'tool')}, {locate(settings).description}."
    )
