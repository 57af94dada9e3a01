"""The lines with which an answer's writer names what the goal asked for and no step provided."""

import re

from goalq_planner.prompting.truncate import label

MOST_NAMED = 20
_LONGEST_NAME = 300

_LINE = re.compile(r"^[ \t*-]*MISSING\**[:：]\**[ \t]*(.*)\n?", re.MULTILINE)
_NOTHING = re.compile(r"\W*(?:(?:none|nothing|n/a|no missing)\b.*|无|没有|无缺失|)\W*", re.IGNORECASE)


def split_missing(content: str) -> tuple[str, list[str]]:
    """Return the reply without those lines, and what they name."""
    named = [label(name.strip(), _LONGEST_NAME) for name in _LINE.findall(content)]
    missing = [name for name in dict.fromkeys(named) if not _NOTHING.fullmatch(name)]
    return _LINE.sub("", content).strip(), missing[:MOST_NAMED]
