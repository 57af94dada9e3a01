"""Serve the default model with a private Ollama.

conda-forge's Ollama picks the CPU's vector instructions when it starts. Its llama.cpp uses none on x86-64.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx2

from goalq.embedded.conda import fetch
from goalq.errors import SetupError
from goalq_api.local_model.chat_template import ollama_template
from goalq_api.local_model.options import LOCAL, LocalModel
from goalq_api.local_model.server import FETCH_SECONDS, HOST, LOAD_SECONDS, Server, free_port

PACKAGE = "ollama >=0.24 cpu*"


@contextmanager
def ollama_server(weights: Path, choice: LocalModel) -> Iterator[tuple[str, str]]:
    """Run Ollama for the length of the block. Gives its base URL, and a key that it ignores."""
    program, port = fetch("ollama", PACKAGE, timeout=FETCH_SECONDS, progress=True), free_port()
    with TemporaryDirectory(prefix="goalq-ollama-") as name:
        home = Path(name)
        server = Server("Ollama", [str(program), "serve"], _environment(home, port), port, "/")
        with server.running(home) as base_url:
            _post(port, "create", _definition(weights, home, choice))
            _post(port, "generate", {})  # With no prompt, this only loads the model.
            yield base_url, "ollama"


def _environment(home: Path, port: int) -> dict[str, str]:
    """Keep it apart from an Ollama of the user's own, whose variables may be set."""
    return {
        "HOME": str(home),
        "OLLAMA_MODELS": str(home / "models"),
        "OLLAMA_HOST": f"{HOST}:{port}",
        "OLLAMA_ORIGINS": "",
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_KEEP_ALIVE": "-1",
        "OLLAMA_NUM_PARALLEL": "1",
        # Threads that spin while they wait for each other waste the cores that they share with the worker.
        "OMP_WAIT_POLICY": os.environ.get("OMP_WAIT_POLICY", "passive"),
    }


def _link_blob(weights: Path, home: Path) -> str:
    """Put the weights in Ollama's store as a link, which saves a copy. Returns their digest."""
    with weights.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    blobs = home / "models" / "blobs"
    blobs.mkdir(parents=True, exist_ok=True)
    (blobs / f"sha256-{digest}").symlink_to(weights)
    return f"sha256:{digest}"


def _definition(weights: Path, home: Path, choice: LocalModel) -> dict[str, Any]:
    return {
        "files": {"model.gguf": _link_blob(weights, home)},
        "template": ollama_template(weights),
        # By default repeated tokens are penalised, but a plan's JSON has to repeat itself.
        "parameters": {"num_ctx": choice.context_tokens, "repeat_penalty": 1.0},
    }


def _post(port: int, action: str, body: dict[str, Any]) -> None:
    try:
        response = httpx2.post(
            f"http://{HOST}:{port}/api/{action}",
            json={"model": LOCAL, "stream": False, **body},
            timeout=LOAD_SECONDS,
            trust_env=False,
        )
    except httpx2.HTTPError as error:
        raise SetupError(f"Ollama could not load the local model: {error}") from None
    if response.is_error:
        raise SetupError(f"Ollama could not load the local model: {response.text}")
