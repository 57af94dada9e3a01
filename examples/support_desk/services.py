"""Starts what a deployment would have running: two Redis servers, two workers and goalq's HTTP API."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

import goalq
from goalq import embedded
from goalq.connection import celery_config, resolve_url
from goalq.settings import Settings

HERE = Path(__file__).resolve().parent


@contextmanager
def running(variables: Mapping[str, str]) -> Iterator[tuple[goalq.Client, str]]:
    """Yield a client and the API's address. `variables` go to the processes."""
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.callback(embedded.detach)
        goalq_url, shop_url = (resolve_url(Settings(home=home / name)) for name in ("goalq", "shop"))
        urls = {"GOALQ_REDIS_URL": goalq_url, "SHOP_BROKER_URL": celery_config(shop_url)["broker_url"]}
        env = {**os.environ, **variables, **urls, "GOALQ_API_KEYS": ""}

        def start(command: str, **pipes: int) -> subprocess.Popen[str]:
            args = [sys.executable, "-m", *command.split()]
            process = stack.enter_context(subprocess.Popen(args, cwd=HERE, env=env, text=True, **pipes))
            stack.callback(process.terminate)
            return process

        start("celery --quiet -A shop worker --pool solo --without-mingle --without-gossip")
        start("goalq_api worker --tools tools.py")
        api = start("goalq_api serve --port 0", stderr=subprocess.PIPE)
        address = next(found[0] for line in api.stderr if (found := re.search(r"http://[\d.:]+", line)))
        yield stack.enter_context(goalq.Client(goalq_url, settings=Settings(templates=HERE))), address
