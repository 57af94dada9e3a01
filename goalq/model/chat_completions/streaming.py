"""The content of a streamed reply, as it arrives."""

import codecs
from collections.abc import Callable

from goalq.model.chat_completions.reply import without_thinking
from goalq.model.chat_completions.response import content_of_event


class StreamAccumulator:
    """Takes the response's bytes, and tells `listener` the content so far, without the model's thinking."""

    def __init__(self, listener: Callable[[str], None]) -> None:
        self._listener = listener
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")("replace")
        self._line = self._content = ""
        self._ended = False

    def __call__(self, piece: bytes) -> None:
        *lines, self._line = (self._line + self._decoder.decode(piece)).split("\n")
        before = len(self._content)
        for line in lines:
            if line.startswith("data:"):
                text, last = content_of_event(line[5:].strip())
                self._content, self._ended = self._content + text, self._ended or last
        # Of a reply that has ended, the caller is about to get the whole.
        if len(self._content) > before and not self._ended:
            self._listener(without_thinking(self._content))
