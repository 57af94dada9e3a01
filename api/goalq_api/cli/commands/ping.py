import socket
from typing import Annotated

import typer

from goalq_api.cli import exit_codes, inspect_workers, terminal
from goalq_api.cli.flags import Given, with_flags
from goalq_api.cli.setting_flags import REDIS, client_from

Timeout = Annotated[float, typer.Option(min=0.1, max=3600, metavar="S", help="How long to wait for a reply.")]


@with_flags(given=REDIS)
def ping(timeout: Timeout = 5, *, given: Given) -> None:
    """Ask through Redis for a worker on this machine, and print its name. It is a container's health check.

    Exit status: 0 one answered, 1 none did, 2 Redis cannot be reached.
    """
    with client_from(given) as client:
        client.store.open()
        name = inspect_workers.answering_worker(client, f"*@{socket.gethostname()}", timeout)
    if name is None:
        terminal.say(f"No worker on {socket.gethostname()} answered within {timeout:g} s.")
        raise typer.Exit(exit_codes.FAILED)
    terminal.emit(name)
