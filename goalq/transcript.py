"""The typed entries of a job's transcript. Each is stored once, and a resumed job replays them."""

from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

from goalq.goal.decision_kinds import DecisionKind, Verdict
from goalq.model.calls import ModelReply
from goalq.serialization.data_model import DataModel


class Replied(DataModel):
    """A model's reply, and the role that asked for it."""

    type: Literal["reply"] = "reply"
    role: str
    reply: ModelReply


class Called(DataModel):
    """A tool call is about to start. `call` tells it from the job's other calls."""

    type: Literal["call"] = "call"
    call: str
    tool: str
    args: dict[str, Any]
    effect: str
    key: str | None = Field(None, exclude_if=lambda key: key is None)
    """Its idempotency key, if that is an earlier try's and so does not follow from `args`."""


class Returned(DataModel):
    """How a call ended. With `retry`, the call is made again."""

    type: Literal["result"] = "result"
    call: str
    tool: str
    result: Any = None
    error: str | None = None
    error_code: str | None = None
    retry: bool = False
    untrusted: bool = Field(False, exclude_if=lambda untrusted: not untrusted)
    """Its result or its error may hold text that outsiders wrote."""


class Decided(DataModel):
    """What a person decided about `call`."""

    type: Literal["decision"] = "decision"
    call: str
    kind: DecisionKind
    verdict: Verdict
    by: str
    reason: str | None = None
    args: dict[str, Any] | None = None
    """The arguments as the person edited them."""
    shown: dict[str, Any] | None = None
    """The arguments that the person saw."""
    has_result: bool = False
    result: Any = None
    """An answer to a question, or what a call of unknown outcome turned out to return."""


class Noted(DataModel):
    """A value that the job must see unchanged when it resumes."""

    type: Literal["note"] = "note"
    name: str
    value: Any = None


class Failed(DataModel):
    """The end of an attempt. The next one starts a new conversation."""

    type: Literal["failure"] = "failure"
    error: str
    error_code: str


Entry = Annotated[Replied | Called | Returned | Decided | Noted | Failed, Field(discriminator="type")]

ENTRY: TypeAdapter[Entry] = TypeAdapter(Entry, config=DataModel.model_config)
