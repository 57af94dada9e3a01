"""One call to a model: what is asked and what comes back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field

from goalq.goal import Usage

Message = dict[str, Any]


@dataclass(frozen=True)
class ToolSchema:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class ModelRequest:
    role: str
    """`planner`, `step`, `replanner`, `answer` or another role's own name."""
    messages: list[Message]
    tools: tuple[ToolSchema, ...] = ()
    schema: dict[str, Any] | None = None
    """A JSON schema for the reply's content, enforced where the endpoint can."""
    model: str | None = None
    """None means the model that the settings give this role."""
    temperature: float | None = None
    max_tokens: int | None = None
    goal_id: str | None = None
    step_id: str | None = None
    timeout: float | None = None
    on_content: Callable[[str], None] | None = None
    """Is told the content so far, where the endpoint can stream it."""
    before_send: Callable[[], None] | None = None
    """Is called when every wait is over. It can raise to keep the request from being sent."""


class ToolCall(BaseModel):
    id: str
    name: str
    arguments: dict[str, Any] = Field(default_factory=dict)
    fault: str | None = None
    """Why the arguments could not be read. Such a call goes back to the model and is never run."""


class ModelReply(BaseModel):
    content: str = ""
    """The reply without the model's thinking."""
    tool_calls: list[ToolCall] = Field(default_factory=list)
    message: Message
    """The assistant message to put in the history, with the endpoint's own fields kept."""
    cut_off: bool = False
    model: str = ""
    usage: Usage = Field(default_factory=Usage)


ModelCall = Callable[[ModelRequest], ModelReply]
"""Makes a call, or returns the recorded reply if the job made that call before it was interrupted."""


@dataclass(frozen=True)
class Quote:
    """What a request may cost, known before it is sent. Prices are per token; None if unknown."""

    prompt_tokens: int
    prompt_price: float | None
    completion_price: float | None
    currency: str | None
