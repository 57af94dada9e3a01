"""`--model local`: a small open model on this machine, for a newcomer with no key."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import SecretStr

from goalq.errors import SetupError
from goalq.settings import Settings
from goalq_api.local_model.choice import LOCAL, LocalModel

# On a CPU, a call waits behind the other steps' calls and then takes minutes itself.
TIMEOUT_SECONDS = 1800


@contextmanager
def serve_local(settings: Settings) -> Iterator[Settings]:
    """Settings that reach the model: for `local`, on a llama.cpp server that lasts as long as the block."""
    if settings.model != LOCAL:
        yield settings
        return
    if os.name != "posix":
        raise SetupError("The local model needs Linux, macOS or WSL. Or run Ollama and set OPENAI_BASE_URL.")

    from goalq_api.local_model.llama import find_program, llama_server
    from goalq_api.local_model.weights import find_weights

    choice = settings.table(LOCAL, LocalModel)
    weights = find_weights(choice)
    with llama_server(find_program(choice), weights, choice) as (base_url, key):
        yield _pointed_at(settings, choice, base_url, key)


def _pointed_at(settings: Settings, choice: LocalModel, base_url: str, key: str) -> Settings:
    defaults = {"tool_mode": choice.tool_mode, "model_timeout_seconds": TIMEOUT_SECONDS}
    return settings.model_copy(
        update={
            **{name: value for name, value in defaults.items() if name not in settings.model_fields_set},
            "base_url": base_url,
            "api_key": SecretStr(key),
            # These would name models of the endpoint that has just been replaced.
            "planner_model": None,
            "fallback_model": None,
            "tables": _with_local_model(settings, choice),
        }
    )


def _with_local_model(settings: Settings, choice: LocalModel) -> dict[str, object]:
    return settings.tables
