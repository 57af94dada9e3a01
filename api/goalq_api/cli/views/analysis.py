"""A plan's outline and its analysis."""

from collections.abc import Iterator

from goalq.plan import Plan
from goalq_api.cli.views import formatting
from goalq_planner.analysis.critical_path import PlanAnalysis
from goalq_planner.analysis.dry_run import DryRun
from goalq_planner.drawing import outline

_OUTLINE_LINES = 200


def describe_analysis(plan: Plan, analysis: PlanAnalysis) -> Iterator[str]:
    """Yield the lines of a plan's outline and analysis."""
    lines = outline(plan)
    yield from lines[:_OUTLINE_LINES]
    if len(lines) > _OUTLINE_LINES:
        yield f"and {len(lines) - _OUTLINE_LINES:,} more"
    yield ""
    yield from (f"{label + ':':<26}{text}" for label, text in _findings(analysis) if text)


def _findings(analysis: PlanAnalysis) -> Iterator[tuple[str, str]]:
    seconds, estimate = analysis.critical_path_seconds, analysis.estimate
    timing = "" if seconds is None else f" ({'at least ' if analysis.unestimated else ''}{seconds:,.10g} s)"
    yield "Critical path", formatting.some(analysis.critical_path, " > ") + timing
    yield "Parallelism", f"{analysis.parallelism:g} (depth {analysis.depth:,}, width {analysis.width:,})"
    yield "Single points of failure", formatting.some(analysis.single_points_of_failure)
    yield "Feed no other step", formatting.some(analysis.feeds_nothing)
    yield from (("Granularity", formatting.one_line(note)) for note in analysis.granularity)
    tokens = estimate.prompt_tokens + estimate.completion_tokens
    guess = f"roughly {formatting.count(estimate.model_calls, 'model call')} and {tokens:,} tokens"
    if estimate.cost is not None:
        guess += f", or {estimate.cost:,.{4 if estimate.cost < 1 else 2}f} {estimate.currency}"
    yield "Estimated cost", guess if estimate.model_calls else "no model calls"


def walk_through(found: DryRun) -> Iterator[str]:
    """Yield the lines of a dry run's findings."""
    yield "\nDry run (a model's opinion; no tool was called):"
    for seen in found.walk:
        yield f"  {formatting.one_line(seen.step, 40)}: {formatting.one_line(seen.gives, 200)}"
        if seen.problem:
            yield f"    Problem: {formatting.one_line(seen.problem, 200)}"
    if found.uncovered:
        yield "The goal asks for this, which no step covers:"
        yield from (f"  - {formatting.one_line(what, 200)}" for what in found.uncovered)
    else:
        yield f"Steps cover all that the goal asks for ({formatting.count(len(found.asks), 'thing')})."
