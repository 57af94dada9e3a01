import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Annotated

import typer

from goalq.client import Client
from goalq.connection import locate
from goalq.errors import InvalidInput, SetupError
from goalq.settings import Settings, variable
from goalq_api.bind_address import LOOPBACK, is_listening, reserve, url_of
from goalq_api.cli import exit_codes, inspect_workers, terminal
from goalq_api.cli.child_process import ChildProcess, handed_down, stop_all
from goalq_api.cli.flags import Given, with_flags
from goalq_api.cli.graceful_shutdown import Concurrency, interruptible
from goalq_api.cli.setting_flags import REDIS, WORKER, client_from, settings_from
from goalq_workers.app.factory import DEFAULT_CONCURRENCY

Port = Annotated[int, typer.Option(min=0, max=65535, metavar="P", help="0 picks a free one.")]
Queues = Annotated[
    list[str] | None, typer.Option("--queue", metavar="NAME", help="The worker's. Repeatable (goalq).")
]

_LOOK_SECONDS = 0.1


@with_flags(given=WORKER | REDIS)
def up(
    port: Port = 8000,
    flower_port: Port = 5555,
    queue: Queues = None,
    concurrency: Concurrency = DEFAULT_CONCURRENCY,
    *,
    given: Given,
) -> None:
    """Start Redis, a worker, the API and Flower on this machine, on loopback.

    SIGTERM or Ctrl-C drains the worker and stops them all. A second one abandons the calls under way.
    """
    settings = settings_from(given)
    ports = _free_ports(port, flower_port)
    work = ["--concurrency", str(concurrency), *(f"--queue={name}" for name in queue or ())]
    services: list[ChildProcess] = []
    with suppress(KeyboardInterrupt), interruptible(), client_from(given, settings) as client:
        if locate(settings).mode == "memory":
            raise SetupError("Processes cannot share an in-memory store. Set GOALQ_REDIS_URL.")
        client.store.open()
        try:
            _start(services, work, ports, settings, given)
            _watch(services, until=lambda: _are_ready(client, services[0], ports))
            _announce(settings, *ports)
            _watch(services, until=lambda: False)
        finally:
            stop_all(services)
    terminal.say("All stopped.")
    if any(service.process.returncode == exit_codes.FAILED for service in services):
        raise typer.Exit(exit_codes.FAILED)


def _free_ports(api: int, flower: int) -> tuple[int, int]:
    if api == flower != 0:
        raise InvalidInput("--port and --flower-port must differ.")
    with reserve(api, "--port") as first, reserve(flower, "--flower-port") as second:
        return first.getsockname()[1], second.getsockname()[1]


def _start(
    services: list[ChildProcess], work: list[str], ports: tuple[int, int], settings: Settings, given: Given
) -> None:
    env, level = handed_down(given)
    env[variable("flower_url")] = settings.flower_url or url_of(LOOPBACK, ports[1])
    for args in (["worker", *work], ["serve", f"--port={ports[0]}"], ["flower", f"--port={ports[1]}"]):
        services.append(ChildProcess([*args, *level], env))


def _are_ready(client: Client, worker: ChildProcess, ports: tuple[int, int]) -> bool:
    name = f"goalq-{worker.process.pid}-*"
    return all(map(is_listening, ports)) and inspect_workers.answering_worker(client, name, 0.5) is not None


def _announce(settings: Settings, api: int, flower: int) -> None:
    login = " (user goalq, with GOALQ_FLOWER_PASSWORD)" if settings.flower_password else ""
    terminal.say(
        "goalq is up. Ctrl-C stops it.\n"
        f"  Page and API  {url_of(LOOPBACK, api)}\n"
        f"  Flower        {url_of(LOOPBACK, flower)}{login}\n"
        f"  Store         {locate(settings).description}"
    )


def _watch(services: Sequence[ChildProcess], until: Callable[[], bool]) -> None:
    while True:
        if ended := next((service for service in services if not service.running), None):
            status = ended.process.returncode
            terminal.say(f"`{ended.command}` ended with the status {status}, so the rest is stopped too.")
            raise typer.Exit(exit_codes.BAD_INPUT if status == exit_codes.BAD_INPUT else exit_codes.FAILED)
        if until():
            return
        time.sleep(_LOOK_SECONDS)
