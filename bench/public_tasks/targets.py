"""What `auto` must reach on the public tasks, beside the two plain loops."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from goalq_api.evaluation.report import show_tokens, tokens_for_each_right
from goalq_api.evaluation.results import Result

Systems = Mapping[str, Sequence[Result]]
"""Each system's results, on the same tasks."""

LOOPS = ("react", "pydantic-ai")
HEADER = ["measure", "target", "auto", *LOOPS, "met"]
UNNOTICED_PERCENT = 15


@dataclass(frozen=True)
class Target:
    title: str
    tasks: int
    """Fewer tasks than this decide nothing."""
    percent: int
    times_better_loop: Fraction


TARGETS = {
    "nestful": Target("NESTFUL", 24, 60, Fraction(3, 2)),
    "acebench": Target("ACEBench", 10, 50, Fraction(1)),
}


def rows(sets: Mapping[str, Systems]) -> Iterator[list[str]]:
    """Yield a row under `HEADER` for each target of each set that `auto` has run."""
    for name, target in TARGETS.items():
        if "auto" in (systems := sets.get(name, {})):
            for measure, wanted, figures, met in _measures(target, systems):
                cells = [figures.get(system, "not run") for system in ("auto", *LOOPS)]
                yield [f"{target.title}: {measure}", wanted, *cells, _verdict(target, systems, met)]


def _measures(target: Target, systems: Systems) -> Iterator[tuple[str, str, dict[str, str], bool]]:
    total, loops = len(systems["auto"]), [name for name in LOOPS if name in systems]

    def shares(counts: dict[str, int]) -> dict[str, str]:
        return {name: f"{count} of {total} ({count / total:.0%})" for name, count in counts.items()}

    right = {name: sum(result.correct for result in results) for name, results in systems.items()}
    ratio = target.times_better_loop
    needed = max([Fraction(target.percent * total, 100), *(ratio * right[name] for name in loops)])
    beside = "no lower than either loop" if ratio == 1 else f"{float(ratio):g} times the better loop"
    yield "right", f"at least {target.percent}%, and {beside}", shares(right), right["auto"] >= needed

    wrong = {name: sum(result.unnoticed_miss for result in results) for name, results in systems.items()}
    met = 100 * wrong["auto"] <= UNNOTICED_PERCENT * total
    yield "wrong, but completed and not partial", f"at most {UNNOTICED_PERCENT}%", shares(wrong), met

    tokens = {name: tokens_for_each_right(results) for name, results in systems.items()}
    figures = {name: show_tokens(count) for name, count in tokens.items()}
    met = all(tokens["auto"] < tokens[name] for name in loops)
    yield "tokens for each right task", "fewer than either loop", figures, met


def _verdict(target: Target, systems: Systems, met: bool) -> str:
    if len(systems["auto"]) < target.tasks:
        return f"needs {target.tasks} tasks"
    if missing := [name for name in LOOPS if name not in systems]:
        return f"needs {' and '.join(missing)}"
    return "yes" if met else "no"
