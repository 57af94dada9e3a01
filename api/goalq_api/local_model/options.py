"""The `[local]` table of goalq.toml."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

LOCAL = "local"
DEFAULT_REPO = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


class LocalModel(BaseModel):
    """`file` is a GGUF file: in `repo` on Hugging Face if that is given, else on this machine."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    repo: str | None = Field(None, pattern=r"^[\w.-]+/[\w.-]+$")
    file: str | None = Field(None, min_length=1)
    context_tokens: int = Field(8192, ge=512)
    # Actions under a JSON schema work with every model; the default one ignores native tools.
    tool_mode: Literal["native", "json"] = "json"
    program: str | None = Field(None, min_length=1)
    arguments: tuple[str, ...] = ()
