"""The `tree` strategy on the Game of 24. It measures the search, and not a model: no model is called.

    python bench/game24.py path/to/game24.csv

The file holds the puzzles of Tree of Thoughts (Yao et al., 2023), which tests ranks 901 to 1,000.
"""

import argparse
import csv
import random
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import cache, partial
from itertools import combinations
from operator import add, mul, sub, truediv
from pathlib import Path
from typing import Any

import goalq
from goalq.embedded.redis_server import shared_server
from goalq_workers.testing import local_goalq

WON = (Fraction(24),)
OPERATIONS = {"+": add, "-": sub, "*": mul, "/": truediv}
MOST_MOVES = 30
GOALS_AT_ONCE = 4

Numbers = tuple[Fraction, ...]


def moves(numbers: Numbers) -> dict[Numbers, str]:
    """Each different set of numbers that one operation leaves. No solution needs a negative number."""
    found = {}
    for low, high in combinations(numbers, 2):
        for a, sign, b in [*((high, sign, low) for sign in OPERATIONS), (low, "/", high)]:
            if sign != "/" or b:
                move = f"{a} {sign} {b} = {OPERATIONS[sign](a, b)}"
                found[play(numbers, [move])] = move
    return found


def play(numbers: Sequence[Fraction | int], path: Sequence[str]) -> Numbers:
    """The numbers that are left. Raises ValueError for a wrong sum, or a number that is not there."""
    left = [Fraction(number) for number in numbers]
    for move in path:
        a, sign, b, _, result = move.split()
        left.remove(Fraction(a))
        left.remove(Fraction(b))
        if OPERATIONS[sign](Fraction(a), Fraction(b)) != Fraction(result):
            raise ValueError(f"{move} is false.")
        left.append(Fraction(result))
    return tuple(sorted(left))


@cache
def solvable(numbers: Numbers) -> bool:
    return numbers == WON or any(map(solvable, moves(numbers)))


@goalq.tool(effect="read")
def propose(context: dict[str, Any], path: list[str]) -> list[str]:
    """List every move."""
    return list(moves(play(context["numbers"], path)).values())


@goalq.tool(effect="read")
def evaluate(context: dict[str, Any], path: list[str]) -> dict[str, Any]:
    """Guess whether 24 is within reach. The same position always gets the same guess."""
    left = play(context["numbers"], path)
    if len(left) == 1:
        return {"score": float(left == WON), "solved": left == WON}
    noise = random.Random(f"{context['seed']} {context['numbers']} {left}").gauss(0, context["noise"])
    return {"score": min(max((0.65 if solvable(left) else 0.35) + noise, 0.01), 0.99)}


def search(client: goalq.Client, options: dict[str, Any], context: dict[str, Any]) -> tuple[bool, int]:
    """Whether the answer makes 24, and how many evaluations it took."""
    tools = {"proposer": propose.name, "evaluator": evaluate.name, "depth": 3, "branches": MOST_MOVES}
    handle = client.submit("Make 24", strategy="tree", strategy_options=tools | options, context=context)
    goal = handle.wait(600)
    if goal.status != "completed" or goal.partial:
        raise RuntimeError(f"The search for {context['numbers']} did not run whole: {goal.error}")
    solved = play(context["numbers"], goal.answer) == WON
    return solved, sum(step.tool == evaluate.name for step in goal.steps)


def table(client: goalq.Client, contexts: list[dict[str, Any]], widths: list[int]) -> Iterator[str]:
    yield "| search | width | solved | evaluations a puzzle |\n|---|---|---|---|"
    for policy in ("beam", "lats"):
        for width in widths:
            with ThreadPoolExecutor(GOALS_AT_ONCE) as pool:
                runs = pool.map(partial(search, client, {"policy": policy, "beam": width}), contexts)
                solved, evaluations = map(sum, zip(*runs, strict=True))
            name = "one greedy path" if (policy, width) == ("beam", 1) else f"`{policy}`"
            yield f"| {name} | {width} | {solved} of {len(contexts)} | {evaluations / len(contexts):.0f} |"


def puzzles(file: Path, first: int, last: int) -> list[list[int]]:
    with file.open(encoding="utf-8", newline="") as lines:
        rows = [row for row in csv.DictReader(lines) if first <= int(row["Rank"]) <= last]
    return [[int(number) for number in row["Puzzles"].split()] for row in rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path, help="game24.csv")
    parser.add_argument("--ranks", type=int, nargs=2, default=[901, 1000], metavar=("FIRST", "LAST"))
    parser.add_argument("--widths", type=int, nargs="+", default=[1, 2, 3, 5])
    parser.add_argument("--noise", type=float, default=0.2, help="the evaluator's standard deviation")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    chosen = puzzles(args.file, *args.ranks) if args.file.is_file() else []
    if not chosen:
        sys.exit(f"{args.file} is not a file with puzzles of those ranks.")
    contexts = [{"numbers": numbers, "seed": args.seed, "noise": args.noise} for numbers in chosen]
    with (
        tempfile.TemporaryDirectory() as home,
        shared_server(Path(home)) as url,
        local_goalq(propose, evaluate, redis_url=url, concurrency=8, keep_seconds=60) as client,
    ):
        for line in table(client, contexts, args.widths):
            print(line, flush=True)


if __name__ == "__main__":
    main()
