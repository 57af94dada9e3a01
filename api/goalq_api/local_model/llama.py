"""Run llama.cpp's server for the length of a command."""

import os
import platform
import secrets
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory

from goalq.embedded.conda import fetch
from goalq.embedded.locks import shared
from goalq.embedded.supervisor import log_tail, start_supervised
from goalq.errors import SetupError
from goalq_api.local_model.options import LOCAL, LocalModel

HOST = "127.0.0.1"
FETCH_SECONDS = 3600
LOAD_SECONDS = 600


def find_program(choice: LocalModel) -> Path:
    """Return the path of `llama-server`: the user's own, or one fetched from conda-forge."""
    if choice.program is None:
        # On Apple's chips the one build there is uses Metal. Elsewhere a GPU build would bring in CUDA.
        apple = (sys.platform, platform.machine()) == ("darwin", "arm64")
        spec = "llama.cpp" if apple else "llama.cpp * cpu_*"
        return fetch("llama-server", spec, timeout=FETCH_SECONDS, progress=True)
    # Kept as text: Path would drop the ./ that tells a file here from a name on PATH.
    if found := shutil.which(os.path.expanduser(choice.program)):  # noqa: PTH111
        return Path(found).absolute()
    raise SetupError(f"The program that [local] names, {choice.program}, is missing or cannot be run.")


@contextmanager
def llama_server(program: Path, weights: Path, choice: LocalModel) -> Iterator[tuple[str, str]]:
    """Run the server until the block or this process ends, and yield its base URL and key."""
    port, key = _free_port(), secrets.token_hex(16)
    command = [str(program), *_arguments(weights, choice), "--host", HOST, "--port", str(port)]
    with TemporaryDirectory(prefix="goalq-llama-") as folder, ExitStack() as afterwards:
        users_lock, log = Path(folder, "users.lock"), Path(folder, "llama.log")
        with shared(users_lock):
            keeper = start_supervised(command, users_lock=users_lock, log=log, env=_environment(key))
            afterwards.callback(_terminate, keeper)
            _wait_until_loaded(keeper, port, log)
            yield f"http://{HOST}:{port}/v1", key


def _arguments(weights: Path, choice: LocalModel) -> list[str]:
    model = ["--model", str(weights), "--alias", LOCAL, "--jinja"]
    # One call at a time: parallel calls would share one context, and overflow it together.
    memory = ["--ctx-size", str(choice.context_tokens), "--parallel", "1", "--cache-ram", "1024"]
    # llama.cpp's own default, 0.8, suits stories better than plans.
    return [*model, *memory, "--temp", "0.2", *choice.arguments]


def _environment(key: str) -> dict[str, str]:
    """The key goes here, since any user can read a command line."""
    # Threads that spin while they wait for each other waste the cores that they share with the worker.
    return {"LLAMA_API_KEY": key, "OMP_WAIT_POLICY": os.environ.get("OMP_WAIT_POLICY", "passive")}


def _free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def _wait_until_loaded(keeper: subprocess.Popen[bytes], port: int, log: Path) -> None:
    deadline = time.monotonic() + LOAD_SECONDS
    while not _is_healthy(port):
        if keeper.poll() is not None:
            raise SetupError(f"llama.cpp could not serve the local model: {log_tail(log)}")
        if time.monotonic() > deadline:
            raise SetupError(f"llama.cpp did not load the model in {LOAD_SECONDS} s: {log_tail(log)}")
        time.sleep(0.05)


def _is_healthy(port: int) -> bool:
    with suppress(OSError, HTTPException), closing(HTTPConnection(HOST, port, timeout=2)) as link:
        link.request("GET", "/health")
        return link.getresponse().status == 200
    return False


def _terminate(keeper: subprocess.Popen[bytes]) -> None:
    # Dropping the lock is enough, unless a forked child still has a copy of it.
    keeper.terminate()
    keeper.wait()
