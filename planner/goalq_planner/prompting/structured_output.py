"""Ask, check the reply, and send its faults back: the loop behind plans, patches and answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from goalq.errors import JobFailed
from goalq.model.calls import Message, ModelCall, ModelReply, ModelRequest
from goalq.model.errors import ContextOverflow
from goalq_planner.prompting.truncate import DEFAULT_CHARS, MIN_CHARS, clip, listing

T = TypeVar("T")

CORRECTIONS = 2


class InvalidReply(Exception):
    """A reply that the model must correct. Each fault is a sentence that it can act on."""

    def __init__(self, *faults: str) -> None:
        super().__init__(*faults)
        self.faults = faults


@dataclass(frozen=True)
class StructuredRequest(Generic[T]):
    role: str
    wanted: str
    """What is asked for, as errors name it: "plan", say."""
    prompt: Callable[[int], list[Message]]
    """The messages, given the room in characters for whatever can be long."""
    read: Callable[[str], T]
    """Reads a reply's content, or raises `InvalidReply`."""
    error_code: str
    schema: dict[str, Any] | None = None
    writes_answer: bool = False


def ask_until_valid(
    question: StructuredRequest[T], ask: ModelCall, room: int = DEFAULT_CHARS, *, shrink: bool = True
) -> T:
    """The first usable reply. Without `shrink`, an overflow is left to the caller."""
    rejected: tuple[ModelReply, Sequence[str]] | None = None
    for _ in range(1 + CORRECTIONS):
        reply, room = _ask_within(question, rejected, ask, room, shrink)
        try:
            return question.read(_content(reply))
        except InvalidReply as unusable:
            # Only the latest attempt is shown again: earlier ones cost tokens and invite a repeat.
            rejected, faults = (reply, unusable.faults), unusable.faults
    raise JobFailed(
        question.error_code,
        f"The model gave no usable {question.wanted} in {1 + CORRECTIONS} attempts: "
        + listing(faults, 1_000, "faults", separator=" "),
    )


def smaller(room: int, overflow: ContextOverflow) -> int:
    """The room to try after an overflow."""
    if room <= MIN_CHARS:
        raise JobFailed(overflow.code, f"Even the shortest prompt is too long for the model: {overflow}")
    return max(room // 2, MIN_CHARS)


def _ask_within(
    question: StructuredRequest[T],
    rejected: tuple[ModelReply, Sequence[str]] | None,
    ask: ModelCall,
    room: int,
    shrink: bool,
) -> tuple[ModelReply, int]:
    refused = None
    while True:
        messages = question.prompt(room) + (_correction(question.wanted, *rejected, room) if rejected else [])
        # Less room does not always make a shorter prompt, and the same one would be refused again.
        if refused and messages == refused[0]:
            room = smaller(room, refused[1])
            continue
        try:
            return ask(
                ModelRequest(
                    question.role, messages, schema=question.schema, writes_answer=question.writes_answer
                )
            ), room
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


def _correction(wanted: str, reply: ModelReply, faults: Sequence[str], room: int) -> list[Message]:
    # Endpoints refuse an empty assistant turn, and tool calls that nothing answers.
    said = clip(reply.content.strip(), room // 8 if reply.cut_off else room) or "(nothing)"
    echoed = {key: value for key, value in reply.message.items() if key != "tool_calls"}
    listed = listing([f"- {fault}" for fault in faults], room // 2, "faults")
    return [
        {**echoed, "role": "assistant", "content": said},
        {"role": "user", "content": f"Faults:\n{listed}\nReply with the whole corrected {wanted}."},
    ]
