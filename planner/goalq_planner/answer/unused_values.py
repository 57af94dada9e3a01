"""Finds the values that a goal gives and no step was called with, which hint at a call that was left out."""

import re
from collections.abc import Sequence

from goalq.plan import Step
from goalq.serialization.json_codec import dumps

# One or two are usually values that the planner converted, such as kilometres to metres.
FEWEST, MOST = 3, 12

_DATE_OR_TIME = re.compile(r"(?<!\d)\d++(?:(?:[-/:T]\d++)++| ?[年月日号点])")
_LIST_MARKER = re.compile(r"^[ \t]*+\d++[.)）、](?!\d)", re.MULTILINE)
_VALUE = re.compile(r"(?<![A-Za-z])[A-Za-z]++[-_]?\d[A-Za-z0-9]*+|\d++(?:,\d{3})*+(?:\.\d++)?")


def unused_values(goal: str, steps: Sequence[Step]) -> list[str]:
    """Return the goal's numbers and ids that are in no step's arguments. A task may have used any."""
    if any(step.tool is None for step in steps):
        return []
    used = set(map(_plain, _VALUE.findall(dumps([[step.args, step.for_each, step.when] for step in steps]))))
    given = _VALUE.findall(_DATE_OR_TIME.sub(" ", _LIST_MARKER.sub(" ", goal)))
    # A single digit more often numbers or counts the goal's parts.
    unused = [value for value in dict.fromkeys(given) if len(value) > 1 and _plain(value) not in used]
    return unused[:MOST] if len(unused) >= FEWEST else []


def _plain(value: str) -> str:
    value = value.replace(",", "").casefold()
    return value.rstrip("0").rstrip(".") if "." in value else value
