"""A request to a model, as it is read back from a goal's history."""

from typing import Any

from pydantic import Field

from goalq.model.calls import ChatMessage
from goalq.serialization.data_model import DataModel


class Prompt(DataModel):
    """One request that was sent to a model, in Chat Completions form and with secrets hidden."""

    entry: int
    """The position in the transcript of its reply, or of the failure that came in place of one."""
    role: str
    model: str
    messages: list[ChatMessage]
    tools: list[dict[str, Any]] = Field(default_factory=list)
    """The `name`, `description` and `parameters` of each tool that the model was offered."""
    response_schema: dict[str, Any] | None = None
    temperature: float | None = None
    max_tokens: int | None = None
