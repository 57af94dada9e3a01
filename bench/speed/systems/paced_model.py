"""Scripted replies that take as long as a hosted model would for their tokens. The rates are assumed."""

import time
from collections.abc import Iterator
from dataclasses import replace

from goalq.testing import Call, Request
from goalq.testing.scripted_model.protocol import Reply, response_to

FIRST_TOKEN_SECONDS = 0.4
PROMPT_TOKENS_A_SECOND = 10_000
COMPLETION_TOKENS_A_SECOND = 60
PIECE_CHARACTERS = 8


def paced(request: Request, reply: str | list[Call]) -> Reply:
    """The tokens are those that the scripted model reports for this request and reply."""
    start = time.monotonic()
    usage = response_to(replace(request, body=request.body | {"stream": False}), reply).body["usage"]
    first = start + FIRST_TOKEN_SECONDS + usage["prompt_tokens"] / PROMPT_TOKENS_A_SECOND
    writing = usage["completion_tokens"] / COMPLETION_TOKENS_A_SECOND
    if isinstance(reply, str):
        return _pieces(reply, first, writing)
    _sleep_until(first + writing)
    return reply


def _pieces(text: str, first: float, writing: float) -> Iterator[str]:
    for at in range(0, len(text), PIECE_CHARACTERS):
        piece = text[at : at + PIECE_CHARACTERS]
        _sleep_until(first + writing * (at + len(piece)) / len(text))
        yield piece


def _sleep_until(moment: float) -> None:
    time.sleep(max(0, moment - time.monotonic()))
