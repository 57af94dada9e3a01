"""Finds text that looks like a stand-in for a value, such as `#E1` or `<result from a>`.

Shell, templates and markup use the same brackets, so a find is only a doubt, and the text is never changed.
"""

import re
from collections.abc import Container, Iterator

from goalq.plan.references import ITEM

_NAME = r"[\w-]{1,80}+(?:\.\w++|\[['\"]?\w++['\"]?\])*+"
_WORDS = r"[\w .:'-]{1,80}+"
_CANDIDATE = re.compile(
    rf"(?P<sure>(?<![\w&])#E\d{{1,3}}\b|\$?\{{\{{ *+{_NAME} *+\}}\}})"
    rf"|(?:\{{ *+|\$)(?P<call>[\w-]{{1,64}}+)\("
    # After a word or a bracket, a bracket opens an index, a type's parameter or a macro's argument.
    rf"|(?<![A-Za-z0-9_\\^}}\])])(?:\$?\{{{_WORDS}\}}|<{_WORDS}>|\[{_WORDS}\](?!\()|\$(?a:{_NAME})\$?)"
)
_TELLING = re.compile(
    r"(?<![a-z])(?:step|results?|output|previous|placeholder|insert|your|(?:var|task)_?\d+)(?![a-z])", re.I
)


def placeholders(text: str, steps: Container[str], tools: Container[str]) -> Iterator[str]:
    """Yield what looks like a stand-in for a value, in a text whose references have been taken out."""
    for match in _CANDIDATE.finditer(text):
        if match["call"]:
            if match["call"] in tools:
                yield f"{match['call']}(...)"
        elif match["sure"] or _TELLING.search(match[0]) or _fills(match[0], text) or _names(match, steps):
            yield match[0]
    if _head(text) in steps and re.fullmatch(r"[\w-]+\.[^\W\d]\w*", text):
        yield text


def steps_named(text: str, steps: Container[str]) -> Iterator[tuple[str, str]]:
    """Yield each stand-in that names one of the steps, with that step."""
    return ((match[0], _head(match[0])) for match in _CANDIDATE.finditer(text) if _names(match, steps))


def _fills(found: str, text: str) -> bool:
    """Whether a name in brackets is the whole text. `$5` and `[1]` are values."""
    return found == text and not _head(found)[:1].isdigit()


def _names(match: re.Match[str], steps: Container[str]) -> bool:
    """Whether it names a step. `$1` in a longer text is a price or a parameter, and `<b>` may be a tag."""
    head = _head(match[0])
    if (head.isdigit() and match.string.strip("${}<>[]") != head) or f"</{head}>" in match.string:
        return False
    return head == ITEM or head in steps


def _head(found: str) -> str:
    return re.split(r"[.\[]", found.strip("${}<>[] "))[0]
