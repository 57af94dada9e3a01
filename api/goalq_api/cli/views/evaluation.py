"""What `goalq eval` prints."""

import shlex
from collections.abc import Collection, Sequence
from typing import Any

from goalq_api.cli.flags import Given, retyped
from goalq_api.cli.setting_flags import STORE
from goalq_api.evaluation import report
from goalq_api.evaluation.results import Result, ResultFolder

_REASON_LENGTH = 200


def progress(result: Result, so_far: Sequence[Result], total: int) -> str:
    """The line for a case that has just ended."""
    verdict = "right" if result.correct else (result.reason or "").partition(":")[0]
    right = sum(result.correct for result in so_far)
    return f"[{len(so_far)}/{total}, {right} right] {result.id}: {verdict} ({result.seconds:g} s)"


def as_report(
    results: Sequence[Result],
    folder: ResultFolder,
    earlier: Sequence[Result] | None,
    given: Given,
    replayed: Collection[str],
) -> str:
    """Each miss with the way to its goal, then the figures, and the changes since `earlier`.

    The cases in `replayed` are exports, which leave no goal in the store.
    """
    parts = [_miss(result, folder, given, result.id in replayed) for result in results if not result.correct]
    if earlier is None:
        parts.append(report.table({"this run": results}))
    else:
        ids = {result.id for result in earlier}
        shared = [result for result in results if result.id in ids]
        if len(shared) < len(results):
            parts += [report.table({"this run": results}), f"The {len(shared)} cases that both runs have:"]
        parts.append(report.table({"earlier run": earlier, "this run": shared}))
        parts.append("\n".join(report.changes(earlier, shared)))
    return "\n\n".join([*parts, f"Results: {folder.path}"])


def as_json(results: Sequence[Result]) -> dict[str, Any]:
    """The score, its 95% interval and every result."""
    right = sum(result.correct for result in results)
    return {
        "right": right,
        "total": len(results),
        "interval": report.wilson_interval(right, len(results)),
        "results": [result.model_dump(mode="json") for result in results],
    }


def _miss(result: Result, folder: ResultFolder, given: Given, replayed: bool) -> str:
    goal = "a replay of its export" if replayed else f"goalq show {result.goal_id}{retyped(given, STORE)}"
    reason = " ".join((result.reason or "").split())
    return (
        f"Case {result.id}: {reason[:_REASON_LENGTH]}{'...' if len(reason) > _REASON_LENGTH else ''}\n"
        f"  goal:     {goal}\n"
        f"  requests: {shlex.quote(str(folder.file(result.id, '.txt')))}"
    )
