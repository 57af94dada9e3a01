"""Counts the items of a list that a model was never shown."""

from collections.abc import Container, Iterable, Iterator
from typing import Any

from goalq.serialization.json_codec import dumps
from goalq_planner.prompting.goal_context import StepInputs
from goalq_planner.prompting.step_results import StepResult


def unread_results(results: Iterable[StepResult], inputs: StepInputs, read: Container[str]) -> list[str]:
    """Name the lists among the results that were cut short, apart from those that a later step has `read`."""
    cut = (
        each for each in results if len(each.text) < each.size and not each.failed and each.step not in read
    )
    return [
        sentence
        for result in cut
        for sentence in unread_items(
            f"step {result.step!r}", inputs.shown[result.step], [(0, len(result.text))]
        )
    ]


def unread_items(name: str, value: Any, shown: Iterable[tuple[int, int]]) -> Iterator[str]:
    """Say how many items of the value lie outside the `shown` ranges of its JSON, if any do.

    The items are those of a list, or of the longest list in an object.
    """
    lists = [
        part for part in (value.values() if isinstance(value, dict) else [value]) if isinstance(part, list)
    ]
    items = max(lists, key=len, default=[])
    if len(items) < 2:
        return
    ranges: list[tuple[int, int]] = []
    for start, end in sorted(shown):
        if ranges and start <= ranges[-1][1]:
            start, end = ranges[-1][0], max(end, ranges.pop()[1])
        ranges.append((start, end))
    unread, place = 0, dumps(value).find(dumps(items))
    for item in items:
        first, place = place + 1, place + 1 + len(dumps(item))
        unread += not any(start <= first and place <= end for start, end in ranges)
    if unread:
        yield f"{unread:,} of the {len(items):,} items of {name} were not read."
