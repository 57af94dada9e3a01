"""The lines with which an answer's writer names what the goal asked for and no step provided."""

import re

from goalq_planner.prompting.truncate import label

MOST_NAMED = 20
_LONGEST_NAME = 300

_LINE = re.compile(r"^[ \t*-]*MISSING\**[:：]\**[ \t]*(.*)\n?", re.MULTILINE)
# "These are MISSING: a, b", or with a list below. The sentence stays in the answer.
_IN_A_SENTENCE = re.compile(r"MISSING\**[:：]\**\s*+((?:.+\n?)+)")
_STARTED_LINE = re.compile(r"[ \t*-]*(?:MISSING\**|MISSIN|MISSI|MISS|MIS|MI|M)?")
_NOTHING = re.compile(r"\W*(?:(?:none|nothing|n/a|no missing)\b.*|无|没有|无缺失|)\W*", re.IGNORECASE)


def split_missing(content: str, results: str = "") -> tuple[str, list[str]]:
    """Return the reply without those lines, and what they name. A line quoted from `results` is data."""

    def is_quoted(line: re.Match[str]) -> bool:
        return bool(line[1].strip()) and line[0].strip().lstrip("*- \t") in results

    own = [line[1] for line in _LINE.finditer(content) if not is_quoted(line)]
    answer = _LINE.sub(lambda line: line[0] * is_quoted(line), content).strip()
    if "MISSING" not in results:
        own += [line for found in _IN_A_SENTENCE.findall(answer) for line in found.splitlines()]
    named = [label(name.strip("*- \t"), _LONGEST_NAME) for name in own]
    missing = [name for name in dict.fromkeys(named) if not _NOTHING.fullmatch(name)]
    return answer, missing[:MOST_NAMED]


def without_missing(unfinished: str) -> str:
    """Return a reply that is still arriving without those lines, or a last line that may become one."""
    before, _, last = unfinished.rpartition("\n")
    return split_missing(before if _STARTED_LINE.fullmatch(last) else unfinished)[0]
