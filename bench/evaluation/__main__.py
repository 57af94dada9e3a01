"""Give thirty goals to `goalq run` under three strategies, check the answers and print a table.

It calls the endpoint that goalq's settings name. Each run is appended to RESULTS as it ends, and
runs that are already there are not made again.
"""

import argparse
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import product
from pathlib import Path
from shutil import which
from threading import Lock

from bench.evaluation import results
from bench.evaluation.goals import GOALS
from goalq.goal import Goal

TOOLS = Path(__file__).with_name("shop_tools.py")
STRATEGIES = {
    "react": ["--strategy", "react", "--max-replans", "0"],
    "plan": ["--strategy", "plan", "--max-replans", "0"],
    "auto": [],
}


def attempt(number: int, strategy: str, flags: list[str]) -> results.Run:
    case, flags = GOALS[number], STRATEGIES[strategy] + flags
    program = which("goalq", path=Path(sys.executable).parent) or "goalq"
    failure = ["--metadata", case.failure] if case.failure else []
    command = [program, "run", case.text, "--tools", str(TOOLS), "--json", *failure, *flags]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")
    goal = Goal.model_validate_json(done.stdout) if done.stdout.strip() else None
    # A bad key or an endpoint that is down says nothing about the model, so it is not recorded.
    if goal is None or not goal.ended:
        sys.exit(f"goalq run did not finish the goal. Mend this, and run again to go on:\n{done.stderr}")
    return results.Run.of(number, strategy, goal)


def make_runs(pairs: list[tuple[int, str]], flags: list[str], path: Path, jobs: int) -> None:
    """If one run stops the evaluation, those under way are still kept: they have been paid for."""
    writing = Lock()

    def make(number: int, strategy: str) -> None:
        run = attempt(number, strategy, flags)
        with writing:
            results.append(path, run)
            print(f"Goal {number}, {strategy}: {run.outcome} in {run.seconds:g} s", file=sys.stderr)

    pool = ThreadPoolExecutor(jobs)
    try:
        for future in as_completed([pool.submit(make, *pair) for pair in pairs]):
            future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        prog="python -m bench.evaluation",
        description=__doc__,
        epilog="Other flags are passed to goalq run.",
        allow_abbrev=False,
    )
    parser.add_argument("results", type=Path, metavar="RESULTS", help="a file of JSON lines")
    parser.add_argument("--goals", type=int, nargs="+", choices=GOALS, default=list(GOALS), metavar="N")
    parser.add_argument("--strategies", nargs="+", choices=STRATEGIES, default=list(STRATEGIES))
    parser.add_argument("--max-model-calls", default="8", metavar="N", help="for each run (8)")
    parser.add_argument("--deadline-seconds", default="600", metavar="S", help="for each run (600)")
    parser.add_argument("--jobs", type=int, choices=range(1, 91), default=1, metavar="N", help="runs at once")
    args, flags = parser.parse_known_args()
    caps = ["--max-model-calls", args.max_model_calls, "--deadline-seconds", args.deadline_seconds]
    return args, caps + flags


def main() -> None:
    args, flags = arguments()
    try:
        args.results.open("a").close()
        made = {(run.number, run.strategy) for run in results.load(args.results)}
    except (OSError, ValueError, TypeError) as error:
        sys.exit(f"Cannot keep results in {args.results}: {error}")
    wanted = dict.fromkeys(product(args.goals, args.strategies))
    make_runs([pair for pair in wanted if pair not in made], flags, args.results, args.jobs)
    print(results.report([run for run in results.load(args.results) if (run.number, run.strategy) in wanted]))


if __name__ == "__main__":
    main()
