"""Start-up, over that of another checkout of goalq. Both use this environment's libraries, and take turns."""

import argparse
import os
from pathlib import Path
from statistics import median

from bench.speed.measures.start_up import COMMANDS, START_UP, run_once, scripted_model
from goalq.testing import ScriptedModel
from tests.support.fleet import ROOT


def _costs(name: str, model: ScriptedModel, tree: Path) -> tuple[float, float]:
    """The seconds that pass, and the seconds of CPU."""
    before = sum(os.times()[2:4])
    return run_once(COMMANDS[name], model, tree), sum(os.times()[2:4]) - before


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.start_up_ratio", description=__doc__)
    parser.add_argument("tree", type=Path, help="the other checkout")
    parser.add_argument("--turns", type=int, default=9)
    given = parser.parse_args()
    if not (given.tree / "goalq").is_dir():
        parser.error(f"{given.tree} is not a checkout of goalq")
    trees = ROOT, given.tree.resolve()
    with scripted_model() as model:
        for name in ("client", "tool", "task"):
            # The first turn may have bytecode to compile.
            _, *turns = ([_costs(name, model, tree) for tree in trees] for _ in range(1 + given.turns))
            wall, cpu = (median(ours[kind] / other[kind] for ours, other in turns) for kind in (0, 1))
            seconds = median(ours[0] for ours, _ in turns)
            print(f"time {wall:.2f}  CPU {cpu:.2f}  ({seconds:.2f} s)  {START_UP.rows[name]}", flush=True)


if __name__ == "__main__":
    main()
