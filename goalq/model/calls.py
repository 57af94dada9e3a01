"""One call to a model: what is asked and what comes back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from goalq.goal import Usage
from goalq.model.errors import ContentFiltered
from goalq.serialization.data_model import DataModel

ChatMessage = dict[str, Any]
"""A Chat Completions message. It may have the fields below, which are goalq's own."""

IMAGES = "goalq_images"
"""On a user message: its images, each with a `name`, a `content_type`, and whether a user `attached` it."""
RESPONSE_ITEMS = "goalq_response_items"
"""On an assistant message: the `model` that wrote it, and its Responses API `items`, reasoning included."""
SHARED = "goalq_shared"
"""On a user message: how many characters at its start other requests have too, so that they are cached."""
CACHE_MARK = "goalq_cache_mark"
"""On a message that is about to be sent: the provider's field that ends a cached prefix there."""
OWN_FIELDS = (IMAGES, RESPONSE_ITEMS, SHARED, CACHE_MARK)

USUAL_CAP = 4096
"""The tokens that a reply may have at first, where a budget needs a cap on it."""


def images_in(messages: Iterable[ChatMessage]) -> list[dict[str, Any]]:
    """Return the images of all these messages."""
    return [image for message in messages for image in message.get(IMAGES, ())]


@dataclass(frozen=True)
class ToolSchema:
    """A tool as a model is shown it."""

    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class ModelRequest:
    """What a model is asked, in a form that no protocol or provider has shaped yet."""

    role: str
    """`planner`, `step`, `replanner`, `answer` or another role's own name."""
    messages: list[ChatMessage]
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
    on_wait: Callable[[float, str], None] | None = None
    """Is told how many seconds the request slept for a rate limit, and why."""
    budgeted: bool = False
    """Whether `max_tokens` enforces a goal's budget, so that the request is never sent without a cap."""
    read_file: Callable[[str], bytes] | None = None
    """Gives the bytes of an image that the messages name."""
    writes_answer: bool = False
    """Whether the reply's text may become the goal's answer, and so is worth streaming."""
    amends_plan: bool = False
    """Whether the reply is only a part of a plan, so that no step may start from it."""


class ToolCall(DataModel):
    """A call of a tool that a model asked for."""

    id: str
    name: str
    arguments: dict[str, Any] = Field(default_factory=dict)
    fault: str | None = None
    """Why the arguments could not be read. Such a call goes back to the model and is never run."""


class ModelReply(DataModel):
    """What a model replied, as it is recorded in the transcript."""

    content: str = ""
    """The reply without the model's thinking."""
    tool_calls: list[ToolCall] = Field(default_factory=list)
    message: ChatMessage
    """The assistant message to put in the history, with the endpoint's own fields kept."""
    cut_off: bool = False
    model: str = ""
    usage: Usage = Field(default_factory=Usage)

    @property
    def commentary(self) -> str:
        """What the model is about to do, if that is all it said. It is no answer, so `content` is empty."""
        return "" if self.content or self.tool_calls else str(self.message.get("content") or "")

    def unless_refused(self) -> "ModelReply":
        """Return this reply, or raise `ContentFiltered` if the model or a filter declined to give one."""
        if refusal := self.message.get("refusal"):
            raise ContentFiltered(f"{self.model or 'The model'} refused to answer: {str(refusal)[:500]}")
        return self


ModelCall = Callable[[ModelRequest], ModelReply]
"""Makes a call, or returns the recorded reply if the job made that call before it was interrupted."""


@dataclass(frozen=True)
class Quote:
    """What a request may cost, known before it is sent. Prices are per token; None if unknown."""

    prompt_tokens: int
    prompt_price: float | None
    completion_price: float | None
    currency: str | None
    thinks_long: bool = False
    """Whether the model has lately spent a whole cap on thinking."""
