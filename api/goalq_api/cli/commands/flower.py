import logging
import os
from typing import Annotated, Any

import typer
from flower.app import Flower
from flower.options import options
from flower.urls import settings as site
from tornado.httputil import HTTPServerRequest
from tornado.ioloop import PeriodicCallback
from tornado.web import ErrorHandler

from goalq.errors import InvalidInput, SetupError
from goalq.settings import Settings
from goalq_api.bind_address import is_loopback, url_of
from goalq_api.cli import terminal
from goalq_api.cli.flags import Given, with_flags
from goalq_api.cli.graceful_shutdown import on_signals
from goalq_api.cli.setting_flags import LOGS, REDIS, client_from, settings_from

Port = Annotated[int, typer.Option(min=0, max=65535, metavar="P", help="0 picks a free one.")]
Host = Annotated[str, typer.Option(metavar="ADDRESS", help="Any but loopback needs a login.")]
Login = Annotated[
    str | None, typer.Option(metavar="USER:PASSWORD", envvar="FLOWER_BASIC_AUTH", help="Ask for this login.")
]

USER = "goalq"
_LOOK_MS = 1000


class _Monitor(Flower):  # type: ignore[misc]
    def find_handler(self, request: HTTPServerRequest, **kwargs: Any) -> Any:
        """With no login, Flower would let any site's page read tasks, and send them, through a browser."""
        origin = request.headers.get("Origin", f"http://{request.host}")
        if self.options.basic_auth or (is_loopback(request.host_name) and origin == f"http://{request.host}"):
            return super().find_handler(request, **kwargs)
        return self.get_handler_delegate(request, ErrorHandler, {"status_code": 403})


@with_flags(given=REDIS | LOGS)
def flower(port: Port = 5555, host: Host = "127.0.0.1", basic_auth: Login = None, *, given: Given) -> None:
    """Serve Flower, Celery's monitor, for goalq's workers. It lists the tasks that run after it starts."""
    settings = settings_from(given)
    _configure(host, port, basic_auth or _login(settings))
    with client_from(given, settings) as client:
        client.store.open()
        monitor = _Monitor(capp=client.publisher.app, options=options, **site)
        try:
            port = monitor.start_http_server()
        except OSError as error:
            raise SetupError(f"Cannot listen on {host}:{port}: {error.strerror}.") from None
        PeriodicCallback(lambda: _meet_new_workers(monitor), _LOOK_MS).start()
        loop = monitor.io_loop
        loop.add_callback(terminal.say, f"Flower is ready at {url_of(host, port)}")
        with on_signals(lambda *_: loop.asyncio_loop.call_soon_threadsafe(monitor.stop)):
            monitor.start()


def _login(settings: Settings) -> str | None:
    return f"{USER}:{settings.flower_password.get_secret_value()}" if settings.flower_password else None


def _configure(host: str, port: int, login: str | None) -> None:
    if login is not None and not all(login.partition(":")):
        raise InvalidInput("--basic-auth takes USER:PASSWORD.")
    if login is None and not is_loopback(host):
        raise InvalidInput(
            f"Flower can stop workers, so serving it on {host!r} needs GOALQ_FLOWER_PASSWORD or --basic-auth."
        )
    options.address, options.port, options.basic_auth = host, port, [login] if login else []
    options.tasks_columns = "name,uuid,state,args,kwargs,received,runtime,worker"
    # goalq's workers always send events, and Flower would keep broadcasting a request for them.
    options.enable_events = False
    # It warns eight times when there is no worker yet, and again for those that stop with it.
    logging.getLogger("flower.inspector").setLevel(logging.ERROR)
    if login is None:
        os.environ["FLOWER_UNAUTHENTICATED_API"] = "true"


def _meet_new_workers(monitor: Any) -> None:
    """By itself, Flower inspects only the workers that were there when it started."""
    for name, worker in list(monitor.events.state.workers.items()):
        if worker.alive and not {"conf", "stats"} <= monitor.workers.get(name, {}).keys():
            monitor.update_workers(name)
