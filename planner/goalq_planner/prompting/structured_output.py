"""Calls a model, validates its reply and sends the errors back. Plans, patches and answers all use this."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from goalq.errors import JobFailed
from goalq.model.calls import ChatMessage, ModelCall, ModelReply, ModelRequest
from goalq.model.errors import ContextOverflow
from goalq_planner.prompting.truncate import DEFAULT_CHARS, MIN_CHARS, clip, listing

T = TypeVar("T")

CORRECTIONS = 2


@dataclass(frozen=True)
class PatchWanted:
    """Asks for a patch of a faulty reply, in place of all of it again."""

    faulty: str
    """What is to be patched, as the model is shown it."""
    instruction: str
    schema: dict[str, Any] | None


class InvalidReply(Exception):
    """A reply that the model must correct. Each of `faults` is a sentence that it can act on."""

    def __init__(self, *faults: str, patch: PatchWanted | None = None) -> None:
        super().__init__(*faults)
        self.faults, self.patch = faults, patch


@dataclass(frozen=True)
class StructuredRequest(Generic[T]):
    """A prompt, with the function that parses and validates its reply."""

    role: str
    wanted: str
    """What is asked for, as errors name it: "plan", say."""
    prompt: Callable[[int], list[ChatMessage]]
    """Builds the messages, given a character budget for whatever can be long."""
    read: Callable[[str], T]
    """Reads a reply's content, or raises `InvalidReply`."""
    error_code: str
    schema: dict[str, Any] | None = None
    writes_answer: bool = False


@dataclass(frozen=True)
class _Rejected:
    reply: ModelReply
    faults: Sequence[str]
    repeated: bool
    """Whether the reply before it was the same."""
    patch: PatchWanted | None

    @property
    def said(self) -> str:
        return self.patch.faulty if self.patch else self.reply.content


def ask_until_valid(
    request: StructuredRequest[T],
    call_model: ModelCall,
    max_chars: int = DEFAULT_CHARS,
    *,
    shrink: bool = True,
) -> T:
    """Return the first valid reply, parsed. Raises JobFailed after `CORRECTIONS` corrections.

    A context overflow shrinks the prompt. Without `shrink`, it is raised to the caller.
    """
    rejected: _Rejected | None = None
    for _ in range(1 + CORRECTIONS):
        reply, max_chars = _ask_within(request, rejected, call_model, max_chars, shrink)
        try:
            return request.read(_content(reply))
        except InvalidReply as invalid:
            # Only the latest attempt is shown again: earlier ones cost tokens and invite a repeat.
            said = invalid.patch.faulty if invalid.patch else reply.content
            repeated = rejected is not None and rejected.said == said
            patch = None if repeated else invalid.patch
            rejected, faults = _Rejected(reply, invalid.faults, repeated, patch), invalid.faults
    raise JobFailed(
        request.error_code,
        f"The model gave no usable {request.wanted} in {1 + CORRECTIONS} attempts: "
        + listing(faults, 1_000, "faults", separator=" "),
    )


def smaller(max_chars: int, overflow: ContextOverflow) -> int:
    """Return the character budget to try after a context overflow. Raises JobFailed at the minimum."""
    if max_chars <= MIN_CHARS:
        raise JobFailed(overflow.code, f"Even the shortest prompt is too long for the model: {overflow}")
    return max(max_chars // 2, MIN_CHARS)


def _echoed(reply: ModelReply, content: str) -> ChatMessage:
    """Return a reply as a turn of the conversation, with this content."""
    # Endpoints refuse an empty assistant turn, and tool calls that nothing answers.
    fields = {key: value for key, value in reply.message.items() if key != "tool_calls"}
    return {**fields, "role": "assistant", "content": content or "(nothing)"}


def _ask_within(
    request: StructuredRequest[T],
    rejected: _Rejected | None,
    call_model: ModelCall,
    max_chars: int,
    shrink: bool,
) -> tuple[ModelReply, int]:
    refused, patch = None, rejected.patch if rejected else None
    schema = patch.schema if patch else request.schema
    while True:
        messages = request.prompt(max_chars)
        if rejected:
            messages = _corrected(messages, request.wanted, rejected, max_chars)
        # A smaller budget does not always shorten the prompt, and the same one would be refused again.
        if refused and messages == refused[0]:
            max_chars = smaller(max_chars, refused[1])
            continue
        try:
            return call_model(
                ModelRequest(
                    request.role,
                    messages,
                    schema=schema,
                    writes_answer=request.writes_answer,
                    amends_plan=bool(patch),
                )
            ), max_chars
        except ContextOverflow as overflow:
            if not shrink:
                raise
            refused = (messages, overflow)


def _content(reply: ModelReply) -> str:
    if reply.cut_off:
        raise InvalidReply("The reply was cut off before its end; it must be shorter.")
    if not reply.content.strip():
        raise InvalidReply("The reply was empty.")
    return reply.content


def _corrected(
    prompt: list[ChatMessage], wanted: str, rejected: _Rejected, max_chars: int
) -> list[ChatMessage]:
    reply, last = rejected.reply, prompt[-1]
    listed = listing([f"- {fault}" for fault in rejected.faults], max_chars // 2, "faults")
    # A model that has copied its faulty reply once will do so for as long as it sees it.
    if rejected.repeated and isinstance(last["content"], str):
        note = f"An earlier {wanted} had these faults. Avoid them:\n{listed}"
        return [*prompt[:-1], {**last, "content": f"{last['content']}\n\n{note}"}]
    closing = rejected.patch.instruction if rejected.patch else f"Reply with the whole corrected {wanted}."
    return [
        *prompt,
        _echoed(reply, clip(rejected.said.strip(), max_chars // 8 if reply.cut_off else max_chars)),
        {"role": "user", "content": f"Faults:\n{listed}\n{closing}"},
    ]
