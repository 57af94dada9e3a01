"""The `[local]` table of goalq.toml."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

LOCAL = "local"
DEFAULT_REPO = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


class LocalModel(BaseModel):
    """Which model `--model local` runs, and how."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    repo: str | None = Field(None, pattern=r"^[\w.-]+/[\w.-]+$")
    """A Hugging Face repository. Without `file`, it must be of the SmolLM2 family."""
    file: str | None = Field(None, min_length=1)
    """A GGUF file in `repo`. Without `repo` it is a path, and the `local` extra is not needed."""
    context_tokens: int = Field(8192, ge=512)
    """The size of the context."""
    tool_mode: Literal["native", "json"] = "json"
    """Use `native` for a model that can call tools. The default model cannot."""
    program: str | None = Field(None, min_length=1)
    """Your own `llama-server`, such as a GPU build."""
    arguments: tuple[str, ...] = ()
    """More flags for it, such as `["--threads", "4"]`."""
