"""Finding and comparing words, in languages with spaces and without."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

# Han, kana and Hangul.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_RUN = re.compile(f"([{_UNSPACED}]+)|[^\\W_{_UNSPACED}]+")
_ENDING = re.compile(r"(?<=\w{3})(?:ies|ing|ed|es|(?<!s)s|e|y)$")
_FILLER = re.compile("的|了|请|帮我|一下|一个|一份")
_COMMON = "a an and are as at be by do for from how i in is it me my of on or our please that the then this "
_STOP_WORDS = frozenset((_COMMON + "to us we what which with you your").split())
# A few texts say little about which terms are common, so each term starts as if this many more had it.
_PRIOR = 10


def whole_word_pattern(texts: Iterable[str], flags: int = 0) -> re.Pattern[str]:
    """Compile a pattern for any of the texts, longest first, but not inside a longer Latin word or number."""

    def pattern(text: str) -> str:
        before = r"(?<![0-9])(?<![0-9]\.)" if text[0].isdigit() else "(?<![A-Za-z])" * _is_latin(text[0])
        after = r"(?!\.?[0-9])" if text[-1].isdigit() else "(?![A-Za-z])" * _is_latin(text[-1])
        return before + re.escape(text) + after

    longest_first = sorted(filter(None, texts), key=len, reverse=True)
    return re.compile("|".join(map(pattern, longest_first)) or "(?!)", flags)


def _is_latin(character: str) -> bool:
    return character.isascii() and character.isalpha()


def terms(text: str) -> Iterator[str]:
    """Split text into word stems or, in languages without spaces, pairs of neighbouring characters."""
    for run in _RUN.finditer(_FILLER.sub(" ", unicodedata.normalize("NFKC", text).casefold())):
        if run[1]:
            yield from (run[1][start : start + 2] for start in range(max(len(run[1]) - 1, 1)))
        elif run[0] not in _STOP_WORDS:
            yield _ENDING.sub("", run[0])


def similarity(query: str, texts: Sequence[str]) -> list[float]:
    """Score each text against the query, from 0 to 1, by TF-IDF cosine similarity."""
    wanted, each = set(terms(query)), [set(terms(text)) for text in texts]
    distinct = {frozenset(found) for found in each}
    counts = Counter(term for found in distinct for term in found)
    rarity = {term: (len(distinct) + _PRIOR) / (counts[term] + _PRIOR) for term in {*counts, *wanted}}
    weights = {term: (1 + math.log(rare)) ** 2 for term, rare in rarity.items()}

    def mass(found: set[str]) -> float:
        return sum(weights[term] for term in found)

    own = mass(wanted)
    return [mass(wanted & found) / (math.sqrt(own * mass(found)) or 1) for found in each]
