"""`--model local`: a small open model on this machine, for a newcomer with no key."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import SecretStr

from goalq.errors import SetupError
from goalq.settings import Settings
from goalq_api.local_model.options import LOCAL, TEMPERATURE, LocalModel

# On a CPU, a call waits behind the other steps' calls and then takes minutes itself.
TIMEOUT_SECONDS = 1800
# The cap ends the reply of a small model that has begun to repeat itself.
MODEL_OPTIONS = {"prices": {"input": 0, "output": 0}, "max_output_tokens": 2048}


def needs_server(settings: Settings) -> bool:
    """Whether the settings name the local model, and no endpoint that already serves it."""
    return settings.model == LOCAL and not _has_own_endpoint(settings, LOCAL)


@contextmanager
def serve_local(settings: Settings) -> Iterator[Settings]:
    """Settings that reach the model: for `local`, on a server that lasts as long as the block."""
    if not needs_server(settings):
        yield settings
        return
    if os.name != "posix":
        raise SetupError("The local model needs Linux, macOS or WSL. Or run Ollama and set OPENAI_BASE_URL.")

    from goalq_api.local_model.llama import llama_server
    from goalq_api.local_model.ollama import ollama_server
    from goalq_api.local_model.weights import find_weights

    choice = settings.table(LOCAL, LocalModel)
    server = llama_server if choice.uses_llama_cpp else ollama_server
    with server(find_weights(choice), choice) as (base_url, key):
        yield _pointed_at(settings, choice, base_url, key)


def _pointed_at(settings: Settings, choice: LocalModel, base_url: str, key: str) -> Settings:
    def kept(model: Any) -> Any:
        """Any other model would be asked for at the local server, and priced as if it had answered."""
        return model if _has_own_endpoint(settings, str(model)) else None

    models = _tables(settings, "models")
    # llama.cpp has a flag for it, which `arguments` can change. Ollama needs it in each request.
    sampling = {} if choice.uses_llama_cpp else {"temperature": TEMPERATURE}
    models[LOCAL] = MODEL_OPTIONS | sampling | models.get(LOCAL, {}) | {"base_url": base_url}
    roles = {
        name: role | {"model": kept(role.get("model"))} for name, role in _tables(settings, "roles").items()
    }
    tool_mode = choice.tool_mode or ("json" if choice.uses_llama_cpp else "native")
    defaults = {"tool_mode": tool_mode, "model_timeout_seconds": TIMEOUT_SECONDS}
    return settings.model_copy(
        update={
            **{name: value for name, value in defaults.items() if name not in settings.model_fields_set},
            "base_url": base_url,
            "api_key": SecretStr(key),
            "planner_model": kept(settings.planner_model),
            "fallback_model": kept(settings.fallback_model),
            "tables": settings.tables | {"models": models, "roles": roles},
        }
    )


def _has_own_endpoint(settings: Settings, model: str) -> bool:
    return bool(_tables(settings, "models").get(model, {}).get("base_url"))


def _tables(settings: Settings, name: str) -> dict[str, dict[str, Any]]:
    return settings.table(name, dict[str, dict[str, Any]])
