"""Reduces texts that do not fit one prompt: notes on each batch, then notes on the notes."""

from collections import deque
from collections.abc import Iterable

from goalq.model.calls import ModelCall
from goalq.model.errors import ContextOverflow
from goalq_planner.prompting.sections import conversation, instructions, section
from goalq_planner.prompting.structured_output import StructuredRequest, ask_until_valid, smaller
from goalq_planner.prompting.truncate import DEFAULT_CHARS, clip, label

Titled = tuple[str, str]
"""A text after its title. A text that spans batches has its title in each."""


def reduce_texts(texts: Iterable[Titled], purpose: str, role: str, ask: ModelCall, room: int) -> str:
    """Notes for `purpose` in at most `room` characters. A model has read all of every text."""
    reducer = _Reducer(purpose, role, ask, room)
    notes = reducer.notes_on(texts)
    while len(notes) > 1 and len("\n\n".join(notes)) > room:
        notes = reducer.notes_on(_numbered(notes, reducer.batch_room))
    return clip("\n\n".join(notes), room)


def _numbered(notes: list[str], batch_room: int) -> list[Titled]:
    # However wordy the model, a batch holds at least two notes, so the rounds end.
    return [(f"notes {number}", clip(note, batch_room // 3)) for number, note in enumerate(notes, 1)]


class _Reducer:
    def __init__(self, purpose: str, role: str, ask: ModelCall, room: int) -> None:
        self.purpose = purpose
        self.role = role
        self.ask = ask
        self.room = room
        self.batch_room = DEFAULT_CHARS

    def notes_on(self, texts: Iterable[Titled]) -> list[str]:
        unread = deque(texts)
        notes = []
        while unread:
            batch = _take(unread, self.batch_room)
            try:
                notes.append(ask_until_valid(self._question(batch), self.ask, self.batch_room, shrink=False))
            except ContextOverflow as overflow:
                self.batch_room = smaller(self.batch_room, overflow)
                unread.extendleft(reversed(batch))
        return notes

    def _question(self, batch: list[Titled]) -> StructuredRequest[str]:
        messages = conversation(
            [instructions("notes")],
            [
                section("Purpose", clip(self.purpose, self.batch_room // 4)),
                f"Write at most {max(min(self.room, self.batch_room // 6), 100)} characters.",
                *(f"[{_title(title, self.batch_room)}]\n{text}" for title, text in batch),
            ],
        )
        return StructuredRequest(self.role, "notes", lambda _: messages, str.strip, "bad_output")


def _take(unread: deque[Titled], room: int) -> list[Titled]:
    """The next batch. A text is split only if it is longer than a whole batch."""
    batch: list[Titled] = []
    left = room
    while unread:
        title, text = unread[0]
        left -= len(_title(title, room)) + len("[]\n\n\n")
        if len(text) > left:
            if not batch:
                unread[0] = (title, text[left:])
                batch.append((title, text[:left]))
            break
        batch.append(unread.popleft())
        left -= len(text)
    return batch


def _title(title: str, batch_room: int) -> str:
    return label(title, batch_room // 4)
