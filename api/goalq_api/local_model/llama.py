"""Serve a GGUF file with llama.cpp."""

import os
import platform
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from goalq.embedded.conda import fetch
from goalq.errors import SetupError
from goalq_api.local_model.options import LOCAL, TEMPERATURE, LocalModel
from goalq_api.local_model.server import FETCH_SECONDS, HOST, Server, free_port


@contextmanager
def llama_server(weights: Path, choice: LocalModel) -> Iterator[tuple[str, str]]:
    """Run `llama-server` for the length of the block. Gives its base URL and its key."""
    program, port, key = _find_program(choice), free_port(), secrets.token_hex(16)
    command = [str(program), *_arguments(weights, choice), "--host", HOST, "--port", str(port)]
    server = Server("llama.cpp", command, _environment(key), port, "/health")
    with TemporaryDirectory(prefix="goalq-llama-") as folder, server.running(Path(folder)) as base_url:
        yield base_url, key


def _find_program(choice: LocalModel) -> Path:
    if choice.program is None:
        # On Apple's chips the one build there is uses Metal. Elsewhere a GPU build would bring in CUDA.
        apple = (sys.platform, platform.machine()) == ("darwin", "arm64")
        spec = "llama.cpp" if apple else "llama.cpp * cpu_*"
        return fetch("llama-server", spec, timeout=FETCH_SECONDS, progress=True)
    # Kept as text: Path would drop the ./ that tells a file here from a name on PATH.
    if found := shutil.which(os.path.expanduser(choice.program)):  # noqa: PTH111
        return Path(found).absolute()
    raise SetupError(f"The program that [local] names, {choice.program}, is missing or cannot be run.")


def _arguments(weights: Path, choice: LocalModel) -> list[str]:
    model = ["--model", str(weights), "--alias", LOCAL, "--jinja"]
    # One call at a time: parallel calls would share one context, and overflow it together.
    memory = ["--ctx-size", str(choice.context_tokens), "--parallel", "1", "--cache-ram", "1024"]
    return [*model, *memory, "--temp", str(TEMPERATURE), *choice.arguments]


def _environment(key: str) -> dict[str, str]:
    """The key goes here, since any user can read a command line."""
    # Threads that spin while they wait for each other waste the cores that they share with the worker.
    return {"LLAMA_API_KEY": key, "OMP_WAIT_POLICY": os.environ.get("OMP_WAIT_POLICY", "passive")}
