"""Pairing each gold call with a different one of the calls that were made."""

from collections.abc import Callable, Sequence
from typing import Any

from goalq_api.evaluation.results import ToolCall

Differences = Callable[[dict[str, Any], ToolCall, list[ToolCall]], list[str]]
"""Takes a gold call, a call of the same tool, and the calls paired with the gold calls before it."""


def first_miss(gold: Sequence[dict[str, Any]], calls: Sequence[ToolCall], differ: Differences) -> str | None:
    """Describe the first gold call that no pairing can serve, or return None if all are served."""

    def search(paired: list[ToolCall]) -> tuple[int, str | None]:
        if len(paired) == len(gold):
            return len(paired), None
        wanted = gold[len(paired)]
        free = [call for call in calls if call.tool == wanted["name"] and all(call is not p for p in paired)]
        if not free:
            return len(paired), f"missing call: {wanted['name']}"
        found = [(call, differ(wanted, call, paired)) for call in free]
        if deeper := [search([*paired, call]) for call, differences in found if not differences]:
            return max(deeper, key=lambda attempt: attempt[0])
        closest = min((differences for _, differences in found), key=len)
        return len(paired), f"wrong argument: {wanted['name']}: {'; '.join(closest)}"

    return search([])[1]
