"""The content of a streamed reply, as it arrives."""

import codecs
from collections.abc import Callable
from typing import Any

from goalq.model.backend import event_data, json_object
from goalq.model.replies.read import without_thinking


class StreamAccumulator:
    """Takes the response's bytes, and tells `listener` the content so far, without the model's thinking."""

    def __init__(
        self, read_event: Callable[[dict[str, Any]], tuple[str, bool]], listener: Callable[[str], None]
    ) -> None:
        self._read_event = read_event
        self._listener = listener
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")("replace")
        self._line = self._content = ""
        self._ended = False

    def __call__(self, piece: bytes) -> None:
        """Take the next bytes of the response."""
        lines, _, self._line = (self._line + self._decoder.decode(piece)).rpartition("\n")
        before = len(self._content)
        for data in event_data(lines):
            text, last = self._read_event(json_object(data))
            self._content, self._ended = self._content + text, self._ended or last or data == "[DONE]"
        # Of a reply that has ended, the caller is about to get the whole.
        if len(self._content) > before and not self._ended:
            self._listener(without_thinking(self._content))
