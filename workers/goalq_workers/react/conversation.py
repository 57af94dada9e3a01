"""A step's conversation, which renders itself as messages within a character budget."""

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from goalq.model.calls import ChatMessage, ModelReply
from goalq.serialization.json_codec import as_text
from goalq_planner.answer.unread_items import unread_items
from goalq_planner.prompting.paging import DEFAULT_CHARS, excerpt, first_pages, range_of
from goalq_planner.prompting.truncate import MIN_CHARS, clip


@dataclass(frozen=True)
class Observation:
    """A tool call's result, as the model is shown it."""

    call_id: str
    """The id that the model knows the call by."""
    name: str
    """The name under which `read_result` finds the whole value."""
    value: Any
    remark: str = ""
    failed: bool = False
    used: Sequence[str] = ()
    """The results that the call took whole, in code or by reference."""


@dataclass(frozen=True)
class Turn:
    """A model's reply, with the tool results or the correction that followed."""

    reply: ModelReply
    observations: list[Observation] = field(default_factory=list)
    correction: str | None = None


class Conversation:
    """The turns of a ReAct loop, and their messages."""

    def __init__(self, opening: Callable[[int], list[ChatMessage]], readable: Mapping[str, Any]) -> None:
        self._opening = opening
        self._observed: dict[str, Any] = {}
        self._turns: list[Turn] = []
        self._max_chars = DEFAULT_CHARS
        self.readable: Mapping[str, Any] = ChainMap(self._observed, readable)  # type: ignore[arg-type]
        self.messages = opening(self._max_chars)

    @property
    def page_chars(self) -> int:
        """The characters that one tool result may take."""
        return self._max_chars // 2

    def add(self, turn: Turn) -> None:
        """Append a turn and its messages."""
        self._turns.append(turn)
        self._observed |= {observation.name: observation.value for observation in turn.observations}
        self.messages = self.messages + self._render(turn, self.page_chars)

    def shrink(self) -> bool:
        """Halve the character budget, and cut older results further. False if nothing is left to cut."""
        if self._max_chars // 2 < MIN_CHARS:
            return False
        self._max_chars //= 2
        older = max(self.page_chars // max(len(self._turns), 1), MIN_CHARS // 3)
        self.messages = self._opening(self._max_chars)
        for turn in self._turns:
            self.messages += self._render(turn, self.page_chars if turn is self._turns[-1] else older)
        return True

    def is_long(self) -> bool:
        """Whether the messages are long enough to have overflowed a context."""
        return sum(len(as_text(message.get("content"))) for message in self.messages) > self.page_chars

    def unread(self) -> list[str]:
        """Name the lists that were shown in part, and that the model did not read to their ends.

        Of a tool's results only the last counts, since a model may narrow a search instead of reading on.
        """
        calls = [pair for t in self._turns for pair in zip(t.reply.tool_calls, t.observations, strict=False)]
        last = {call.name: seen for call, seen in calls}
        used = {name for _, seen in calls for name in seen.used}
        titles = {seen.name: f"the result of {name}" for name, seen in last.items()}
        found: list[str] = []
        for name, end in first_pages(self.messages).items():
            if name in used or name not in self.readable or (name in self._observed and name not in titles):
                continue
            value, reads = self.readable[name], (pair for pair in calls if pair[0].name == "read_result")
            pages = [seen.value for call, seen in reads if call.arguments.get("name") == name]
            if as_text(value) not in pages:
                shown = [(0, end), *filter(None, map(range_of, pages))]
                found += unread_items(titles.get(name, repr(name)), value, shown)
        return found

    def _render(self, turn: Turn, max_chars: int) -> list[ChatMessage]:
        if turn.correction is not None:
            said = clip(turn.reply.content, max_chars) or "(nothing)"
            return [{**turn.reply.message, "content": said}, {"role": "user", "content": turn.correction}]
        # A turn of many calls shares the character budget of a few.
        each = max(min(max_chars, 4 * max_chars // len(turn.observations)), MIN_CHARS // 3)
        observed = [
            {
                "role": "tool",
                "tool_call_id": seen.call_id,
                "content": excerpt(seen.name, seen.value, each) + seen.remark,
            }
            for seen in turn.observations
        ]
        return [turn.reply.message, *observed]
