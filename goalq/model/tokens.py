"""Bounds on a text's tokens, without the model's tokenizer."""

import math
import re
import string

from goalq.model.calls import RESPONSE_ITEMS, ModelRequest, images_in
from goalq.serialization.json_codec import dumps

# What a chat template, or goalq's own instructions for JSON actions, add to a prompt.
_TEMPLATE_TOKENS = 48
_TOOL_PREAMBLE_TOKENS = 200
# Providers scale an image down before they count it, most of them to fewer tokens than this.
_IMAGE_TOKENS = 4000
# Encrypted reasoning is base64, and counts as the tokens that it hides.
_CHARACTERS_PER_REASONING_TOKEN = 4

_LOWER, _DIGIT, _SPACE, _WIDE, _OTHER = b"a0 w."
_PIECE = re.compile(r"[A-Za-z]+|\d{1,3}|[^\x00-\x7f]{1,4}")


def _kind(byte: int) -> int:
    kinds = {_LOWER: string.ascii_lowercase, _DIGIT: string.digits, _SPACE: " "}
    return _WIDE if byte > 127 else next((k for k, group in kinds.items() if chr(byte) in group), _OTHER)


_KINDS = bytes(map(_kind, range(256)))


def most_tokens(text: str) -> int:
    """An estimate that errs high.

    Words compress well. Digits, capitals and punctuation often take a token each, which is what
    makes ids, base64 and JSON expensive. A Chinese character, of three bytes, counts as two tokens.
    """
    kinds = text.encode(errors="replace").translate(_KINDS)
    cheap = (kinds.count(_LOWER) + kinds.count(_SPACE)) / 3
    letters_amid_digits = kinds.count(b"0a")
    expensive = kinds.count(_DIGIT) + kinds.count(_OTHER) + letters_amid_digits
    return math.ceil(cheap + expensive + kinds.count(_WIDE) * 2 / 3)


def fewest_tokens(text: str) -> int:
    """An estimate that errs low: one token a word."""
    return len(_PIECE.findall(text))


def prompt_tokens(request: ModelRequest) -> int:
    """An estimate of a request's prompt that errs high, in whichever form it is sent."""
    tools = [
        {
            "type": "function",
            "function": {"name": t.name, "description": t.description, "parameters": t.parameters},
        }
        for t in request.tools
    ]
    overhead = _TEMPLATE_TOKENS + (_TOOL_PREAMBLE_TOKENS if tools else 0)
    messages = [{k: v for k, v in message.items() if k != RESPONSE_ITEMS} for message in request.messages]
    reasoning = [message[RESPONSE_ITEMS] for message in request.messages if RESPONSE_ITEMS in message]
    unseen = len(dumps(reasoning)) // _CHARACTERS_PER_REASONING_TOKEN
    unseen += _IMAGE_TOKENS * len(images_in(messages))
    return overhead + unseen + most_tokens(dumps([messages, tools, request.schema]))
