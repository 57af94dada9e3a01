"""The `[local]` table of goalq.toml."""

from typing import Literal

from pydantic import ConfigDict, Field

from goalq.serialization.data_model import DataModel

LOCAL = "local"
SMOLLM3 = "HuggingFaceTB/SmolLM3-3B"
SMOLLM2 = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# The servers' own defaults suit stories better than plans.
TEMPERATURE = 0.2


class LocalModel(DataModel):
    """Which model `--model local` runs, and how."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    repo: str | None = Field(None, pattern=r"^[\w.-]+/[\w.-]+$")
    """A Hugging Face repository. Without `file`, it must be SmolLM3-3B or of the SmolLM2 family."""
    file: str | None = Field(None, min_length=1)
    """A GGUF file in `repo`. Without `repo` it is a path, and the `local` extra is not needed."""
    context_tokens: int = Field(8192, ge=512)
    """The size of the context."""
    tool_mode: Literal["native", "json"] | None = None
    """Use `native` for a model that can call tools. Unset: `native` for the default, `json` on llama.cpp."""
    program: str | None = Field(None, min_length=1)
    """Your own `llama-server`, such as a GPU build."""
    arguments: tuple[str, ...] = ()
    """More flags for it, such as `["--threads", "4"]`."""

    @property
    def uses_llama_cpp(self) -> bool:
        """Whether the table names another model or sets up llama.cpp. If not, Ollama serves SmolLM3."""
        return bool(self.file or self.program or self.arguments or self.repo not in (None, SMOLLM3))

    @property
    def checkpoint(self) -> str:
        """The repository to convert, if there is no `file`."""
        return self.repo or (SMOLLM2 if self.uses_llama_cpp else SMOLLM3)
