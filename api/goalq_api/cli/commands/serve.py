from typing import Annotated

import typer

from goalq.errors import SetupError
from goalq_api.bind_address import is_loopback, url_of
from goalq_api.cli import terminal
from goalq_api.cli.flags import Given, with_flags
from goalq_api.cli.graceful_shutdown import on_signals
from goalq_api.cli.setting_flags import LOGS, REDIS, settings_from
from goalq_api.http import create_app
from goalq_api.http.options import Options
from goalq_api.http.server import Server, allow_many_connections, listen

Port = Annotated[int, typer.Option(min=0, max=65535, metavar="P", help="0 picks a free one.")]
Host = Annotated[str, typer.Option(metavar="ADDRESS", help="Any but loopback needs API keys.")]


@with_flags(given=REDIS | LOGS)
def serve(port: Port = 8000, host: Host = "127.0.0.1", *, given: Given) -> None:
    """Serve the HTTP API and the web page. Goals run on workers, which `goalq worker` starts."""
    settings = settings_from(given)
    if not (settings.api_keys or settings.table("http", Options).keys) and not is_loopback(host):
        raise SetupError(f"Serving on {host!r} needs keys. Set GOALQ_API_KEYS to name:secret.")
    app = create_app(settings)
    app.state.service.client.store.open()
    allow_many_connections()
    with listen(host, port) as listener:
        address = url_of(host, listener.getsockname()[1])
        server = Server(app, on_ready=lambda: terminal.say(f"The API and the page are ready at {address}"))
        # uvicorn raises the signal again once it has stopped, which would make a clean stop a failure.
        with on_signals(server.handle_exit):
            server.run([listener])
