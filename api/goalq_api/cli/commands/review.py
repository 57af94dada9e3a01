from collections.abc import Iterator

from goalq.review import Replan, Review, StepTime
from goalq_api.cli import terminal
from goalq_api.cli.flags import AsJson, Given, GoalId, with_flags
from goalq_api.cli.setting_flags import STORE, client_from
from goalq_api.cli.views import formatting

_ROWS = 15


@with_flags(given=STORE)
def review(goal_id: GoalId, as_json: AsJson = False, *, given: Given) -> None:
    """Compare estimated with actual time, and list unused results and replans. No model is called."""
    with client_from(given) as client:
        found = client.review(goal_id)
    if as_json:
        terminal.emit_json(found.model_dump(mode="json"))
    else:
        so_far = ", so this is its run so far" if found.total_seconds is None else ""
        head = f"Goal {found.goal_id} is {found.status}{so_far}."
        terminal.emit("\n".join([head, *_times(found), *_use(found), *_replans(found.replans)]))


def _times(found: Review) -> Iterator[str]:
    if found.actual_seconds is None:
        return
    expected = (
        "no estimate" if found.estimated_seconds is None else f"{_seconds(found.estimated_seconds)} estimated"
    )
    in_all = (
        "" if found.total_seconds is None else f"; {_seconds(found.total_seconds)} from submission to end"
    )
    yield f"\nTime: {_seconds(found.actual_seconds)} for the steps, against {expected}{in_all}."
    slowest = sorted(found.times, key=lambda time: -time.actual_seconds)[:_ROWS]
    rows = [["step", "estimated", "actual", "ratio"], *map(_row, slowest)]
    yield from (f"  {line}" for line in formatting.table(rows, right=(1, 2, 3)))
    if len(found.times) > _ROWS:
        yield f"  and {len(found.times) - _ROWS:,} quicker"


def _row(time: StepTime) -> list[str]:
    estimate = time.estimated_seconds
    ratio = f"{time.actual_seconds / estimate:.2f}x" if estimate else ""
    return [formatting.one_line(time.step, 40), _seconds(estimate), _seconds(time.actual_seconds), ratio]


def _seconds(seconds: float | None) -> str:
    return "" if seconds is None else f"{seconds:,.2f} s"


def _use(found: Review) -> Iterator[str]:
    if found.used_share is None:
        return
    ran = formatting.count(len(found.times), "step")
    yield f"\nResults used: {len(found.used):,} of {ran} that ran ({found.used_share:.0%})."
    for reason in dict.fromkeys(found.unused.values()):
        yield f"  {formatting.some([name for name, why in found.unused.items() if why == reason])}: {reason}"


def _replans(replans: list[Replan]) -> Iterator[str]:
    yield f"\nReplans: {sum(replan.kind == 'replan' for replan in replans) or 'none'}."
    for replan in replans:
        lists = {"added": replan.added, "replaced": replan.replaced, "removed": replan.removed}
        what = "; ".join(f"{verb} {formatting.some(ids)}" for verb, ids in lists.items() if ids)
        yield f"  A {replan.kind} {what}, because:"
        for cause in replan.causes[:_ROWS]:
            step, reason = formatting.one_line(cause.step, 40), formatting.one_line(cause.reason, 160)
            yield f"    {step} ({cause.code}): {reason}"
