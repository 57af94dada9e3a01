"""What may stand in a wording's slot. A wrong value is a wrong side effect, so each kind takes little."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date
from typing import Any

from goalq.serialization.json_codec import as_text

HAN = "\u3400-\u9fff"
LETTER = "0-9A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u0386-\u052f\u1e00-\u1eff"
"""Digits, and the letters of scripts that put spaces between words."""
QUOTES = {'"': '"', "'": "'", "「": "」", "『": "』", "《": "》"}
LONGEST_UNQUOTED = 100
LONGEST_QUOTED = 2000
MOST_WORDS = 4

TOKEN = re.compile(rf"\s*+([{LETTER}]+(?:(?<=[0-9])[.,][0-9][{LETTER}]*)*|\S)")
"""A word or number, or any other one character, after the spaces before it."""
EMAIL = re.compile(r"[A-Za-z0-9_.+-]+@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*\.[a-z]+")
DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")

_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_PLAIN = _FULL_WIDTH | str.maketrans("“”‘’。\u3000\u00a0", "\"\"''.  ")
# A float holds 15 digits exactly. 007 is not written as a number, and 1,200 and 1.200 have two readings.
_NUMBER = re.compile(r"(?=.{1,15}$)(?![1-9][0-9]{0,2}\.[0-9]{3}$)(0|[1-9][0-9]*)(\.[0-9]+)?")
_WORD = re.compile(rf"[{LETTER}]+([-_][{LETTER}]+)*|[0-9]+\.[0-9]+|[{HAN}]{{2,3}}|{EMAIL.pattern}")
_NAME = re.compile(rf"[^\s{HAN}]+( [A-Z0-9][^\s{HAN}]*)*|[{HAN}]{{2,3}}")
_CLAUSE_MARK = re.compile(r"[,;!?&—…、\"「」『』《》()\n\r]|[.:](\s|$)")
# Words that join clauses, or that stand for a value and are not one.
_NOT_A_VALUE = re.compile(
    r"(?<!\S)(and|or|but|then|also|plus|if|unless|except|only|not|no|never|don't|without|with|to|for|from|by|"
    r"in|on|at|of|as|before|after|until|when|instead|the|an|this|that|these|those|it|its|me|my|us|our|you|your|"
    r"him|his|her|them|their|all|both|each|every|any|some|none|(every|any|some|no)(one|body|thing|where)|"
    r"what|which|who|here|there|same|other|another|first|last|latest|next|previous|above|again|twice|please|"
    r"now|later|soon|asap|today|tonight|tomorrow|yesterday)(?!\S)"
    r"|[和与及或并且再也但不别没勿未否非怎的了吗呢吧请把给这那哪谁我你您他她它们每各]"
    r"|然后|如果|除非|所有|全部|一下|一半|[上下某][个一次周]|[今明昨前后][天日晚年]|现在|马上|稍后|刚才|什么"
    r"|多少|[为如]何|大家|取消"
    # No space shows where a name ends: 给王芳转发 forwards to 王芳, and sends nothing to 王芳转.
    r"|(?<=..)[转补重停群少多先快速就才还又都只全代改加免暂拒缓已要可能需应莫]$",
    re.IGNORECASE,
)


def plain(text: str) -> str:
    """Return the text with full-width characters and curly quotes as ASCII. No character moves."""
    return text.translate(_PLAIN)


def tokens(text: str) -> tuple[str, ...]:
    """Split a text into what is compared, which leaves out case, width and spacing."""
    return tuple(token.casefold() for token in TOKEN.findall(plain(text).rstrip()))


class Slot:
    """A parameter's place in a wording. `quote` is the mark that opens it, if it stands in quotes."""

    def __init__(self, schema: Mapping[str, Any], quote: str | None) -> None:
        self._schema, self._quote = schema, quote
        choices = [schema["const"]] if "const" in schema else schema.get("enum")
        self._choices: dict[tuple[str, ...], list[Any]] = {}
        for choice in choices or ():
            self._choices.setdefault(tokens(as_text(choice)), []).append(choice)
        self._is_number = schema.get("type") in ("integer", "number")
        self._pattern = re.compile(schema["pattern"]) if "pattern" in schema else None
        self.takes_any_word = not (quote or choices or self._is_number or {"pattern", "format"} & {*schema})

    def readings(self, written: str, text: str, start: int) -> Iterator[tuple[int, Any]]:
        """Yield each possible end of a value from `start`, with the value. `text` is `plain(written)`."""
        if self._quote:
            end = text.find(QUOTES[self._quote], start, start + LONGEST_QUOTED + 1)
            if end > 0 and written[start:end].strip():
                yield from ((end, value) for value in self._values(written[start:end]))
            return
        end = start
        while (token := TOKEN.match(text, end)) and (end := token.end()) - start <= LONGEST_UNQUOTED:
            part = text[start:end].lstrip()
            if not self._choices and len(part.split()) > (MOST_WORDS if self._pattern else 1):
                return
            yield from ((end, value) for value in self._values(part))

    def _values(self, part: str) -> list[Any]:
        if self._choices:
            return self._choices.get(tokens(part), [])
        if self._is_number:
            return [float(part) if "." in part else int(part)] if _NUMBER.fullmatch(part) else []
        if self._pattern and not self._pattern.fullmatch(part):
            return []
        if self._schema.get("format") == "date":
            with suppress(ValueError):
                return [date.fromisoformat(part).isoformat()] if DATE.fullmatch(part) else []
            return []
        if self._schema.get("format") == "email":
            return [part] if EMAIL.fullmatch(part) else []
        if self._quote:
            return [part]
        is_clause = _CLAUSE_MARK.search(part) or _NOT_A_VALUE.search(part)
        return [part] if self._is_one_value(part) and not is_clause else []

    def _is_one_value(self, part: str) -> bool:
        """A pattern that would take further words, such as `.+`, does not say where a value ends."""
        if not self._pattern:
            return bool(_WORD.fullmatch(part))
        is_open = any(self._pattern.fullmatch(part + more) for more in (" go", "去"))
        return not is_open or bool(_NAME.fullmatch(part))
