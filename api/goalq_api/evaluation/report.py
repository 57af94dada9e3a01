"""The figures of one or more evaluations, with confidence intervals, and the comparison of two."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import NormalDist, mean, median

from goalq_api.evaluation.results import Result

_Z = NormalDist().inv_cdf(0.975)


def wilson_interval(successes: int, total: int) -> tuple[float, float]:
    """The 95% Wilson score interval of a share."""
    centre = (successes + _Z**2 / 2) / (total + _Z**2)
    margin = _Z * math.sqrt(successes * (total - successes) / total + _Z**2 / 4) / (total + _Z**2)
    return max(0.0, centre - margin), min(1.0, centre + margin)


def mcnemar_p_value(fixed: int, broken: int) -> float:
    """The chance of a split at least this uneven if neither run were better: McNemar's exact test."""
    changed = fixed + broken
    tail = sum(math.comb(changed, count) for count in range(min(fixed, broken) + 1))
    return min(1.0, 2 * tail / (1 << changed))


def table(columns: Mapping[str, Sequence[Result]]) -> str:
    """A Markdown table with a column for each evaluation. None of them may be empty."""
    rows = [["", *columns]]
    rows += [[title, *map(figure, columns.values())] for title, figure in _FIGURES.items()]
    kinds = [Counter(r.reason.partition(":")[0] for r in results if r.reason) for results in columns.values()]
    rows += [[f"missed: {kind}", *(str(c[kind]) for c in kinds)] for kind in sorted(set().union(*kinds))]
    return markdown(rows)


def markdown(rows: Sequence[Sequence[str]]) -> str:
    """A Markdown table with aligned columns. The first row is its header."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in ruled)


def changes(before: Sequence[Result], after: Sequence[Result]) -> Iterator[str]:
    """Describe which cases were fixed and broken, and whether chance could explain it."""
    was_correct = {result.id: result.correct for result in before}
    fixed = [r.id for r in after if r.correct and was_correct.get(r.id) is False]
    broken = [r.id for r in after if not r.correct and was_correct.get(r.id)]
    yield f"Fixed: {', '.join(fixed) or 'none'}"
    yield f"Broken: {', '.join(broken) or 'none'}"
    p_value = mcnemar_p_value(len(fixed), len(broken))
    verdict = "is unlikely to be chance" if p_value < 0.05 else "could be chance"
    if len(fixed) != len(broken):
        yield f"The difference {verdict} (p = {p_value:.2g}, McNemar's exact test)."


def _share(counted: Callable[[Result], bool]) -> Callable[[Sequence[Result]], str]:
    def figure(results: Sequence[Result]) -> str:
        count, total = sum(map(counted, results)), len(results)
        low, high = wilson_interval(count, total)
        return f"{count} of {total}, {count / total:.0%} ({100 * low:.0f} to {high:.0%})"

    return figure


def _tokens(result: Result) -> int:
    return result.usage.prompt_tokens + result.usage.completion_tokens


def tokens_for_each_right(results: Sequence[Result]) -> float:
    """The tokens of all runs, since misses are paid for too, over the right ones. Infinite if none is."""
    right = sum(result.correct for result in results)
    return sum(map(_tokens, results)) / right if right else math.inf


def show_tokens(tokens: float) -> str:
    """Format a figure from `tokens_for_each_right`."""
    return "none right" if math.isinf(tokens) else f"{tokens:,.0f}"


def _cost(results: Sequence[Result]) -> str:
    used = [result.usage for result in results if result.usage.model_calls]
    currencies = {usage.currency for usage in used}
    if len(currencies) > 1 or any(usage.cost is None for usage in used):
        return "unknown"
    return f"{sum(usage.cost or 0 for usage in used):.4f} {next(iter(currencies), None) or ''}".strip()


_FIGURES: dict[str, Callable[[Sequence[Result]], str]] = {
    "right (95% interval)": _share(lambda result: result.correct),
    "wrong, but completed and not partial": _share(lambda result: result.unnoticed_miss),
    "tokens for each right case": lambda results: show_tokens(tokens_for_each_right(results)),
    "tokens, mean": lambda results: f"{mean(map(_tokens, results)):,.0f}",
    "model calls, mean": lambda results: f"{mean(result.usage.model_calls for result in results):.2f}",
    "plans with no task": lambda results: f"{sum(r.task_steps == 0 for r in results)} of {len(results)}",
    "cost, total": _cost,
    "seconds, median": lambda results: f"{median(result.seconds for result in results):.1f}",
}
