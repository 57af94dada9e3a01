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


def reduce_texts(
    texts: Iterable[Titled], purpose: str, role: str, call_model: ModelCall, max_chars: int
) -> str:
    """Summarise the texts for `purpose` in at most `max_chars` characters. A model reads all of them."""
    reducer = _Reducer(purpose, role, call_model, max_chars)
    notes = reducer.notes_on(texts)
    while len(notes) > 1 and len("\n\n".join(notes)) > max_chars:
        notes = reducer.notes_on(_numbered(notes, reducer.batch_chars))
    return clip("\n\n".join(notes), max_chars)


def _numbered(notes: list[str], batch_chars: int) -> list[Titled]:
    # However wordy the model, a batch holds at least two notes, so the rounds end.
    return [(f"notes {number}", clip(note, batch_chars // 3)) for number, note in enumerate(notes, 1)]


class _Reducer:
    def __init__(self, purpose: str, role: str, call_model: ModelCall, max_chars: int) -> None:
        self.purpose = purpose
        self.role = role
        self.call_model = call_model
        self.max_chars = max_chars
        self.batch_chars = DEFAULT_CHARS

    def notes_on(self, texts: Iterable[Titled]) -> list[str]:
        unread = deque(texts)
        notes = []
        while unread:
            batch = _take(unread, self.batch_chars)
            try:
                notes.append(
                    ask_until_valid(self._request(batch), self.call_model, self.batch_chars, shrink=False)
                )
            except ContextOverflow as overflow:
                self.batch_chars = smaller(self.batch_chars, overflow)
                unread.extendleft(reversed(batch))
        return notes

    def _request(self, batch: list[Titled]) -> StructuredRequest[str]:
        messages = conversation(
            [instructions("notes")],
            [
                section("Purpose", clip(self.purpose, self.batch_chars // 4)),
                f"Write at most {max(min(self.max_chars, self.batch_chars // 6), 100)} characters.",
                *(f"[{_title(title, self.batch_chars)}]\n{text}" for title, text in batch),
            ],
        )
        return StructuredRequest(self.role, "notes", lambda _: messages, str.strip, "bad_output")


def _take(unread: deque[Titled], max_chars: int) -> list[Titled]:
    """Remove and return the next batch. A text is split only if it is longer than a whole batch."""
    batch: list[Titled] = []
    left = max_chars
    while unread:
        title, text = unread[0]
        left -= len(_title(title, max_chars)) + len("[]\n\n\n")
        if len(text) > left:
            if not batch:
                unread[0] = (title, text[left:])
                batch.append((title, text[:left]))
            break
        batch.append(unread.popleft())
        left -= len(text)
    return batch


def _title(title: str, batch_chars: int) -> str:
    return label(title, batch_chars // 4)
