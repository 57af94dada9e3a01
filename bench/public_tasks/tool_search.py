"""Measure how often the tools that a task needs are among those picked for the planner. No model is called.

The catalogue holds the tools of all the sets together. Tokens are counted over the tools' lines in the
planner's prompt, at four bytes a token.
"""

import argparse
from pathlib import Path
from statistics import mean

import goalq
from bench.public_tasks import acebench, nestful, tau_retail
from bench.public_tasks.tasks import in_hash_order
from goalq.tools.toolbox import Toolbox
from goalq_planner.planning.tool_search import likely_tools
from goalq_planner.prompting.tool_list import tool_list

SETS = {"nestful": nestful.load, "acebench": acebench.load, "tau_retail": tau_retail.load}


def tokens(toolbox: Toolbox) -> int:
    """Estimate the tokens of the tools' lines, with nothing shortened."""
    return len(tool_list(toolbox, 10**9).encode()) // 4


def main() -> None:
    """Print a line for each set, and one for all of them."""
    parser = argparse.ArgumentParser(prog="python -m bench.public_tasks.tool_search", description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA_DIR")
    parser.add_argument("--half", choices=("tune", "test", "all"), default="tune")
    parser.add_argument("--misses", action="store_true", help="name the tools that were not picked")
    args = parser.parse_args()
    tasks = {name: load(args.data) for name, load in SETS.items()}
    specs = {spec.name: spec for each in tasks.values() for task in each for spec in task.tools}
    catalogue = Toolbox.of(
        *(
            goalq.tool_from_schema(s.name, s.description, s.parameters, s.function, s.output_schema)
            for s in specs.values()
        )
    )
    full, rows = tokens(catalogue), {"all": []}
    print(f"{len(specs)} tools, about {full:,} tokens")
    for name, each in tasks.items():
        for task in in_hash_order(each, args.half):
            picked = likely_tools(catalogue, task.goal)
            missed = task.gold_tools - picked.tools.keys()
            if missed and args.misses:
                print(task.id, sorted(missed))
            for row in (rows.setdefault(name, []), rows["all"]):
                row.append((not missed, tokens(picked) / full))
    for name, row in rows.items():
        hits, shares = zip(*row, strict=True)
        print(
            f"{name}: {sum(hits)} of {len(hits)} ({mean(hits):.1%}), "
            f"at {mean(shares):.1%} of the tokens (at most {max(shares):.1%})"
        )


if __name__ == "__main__":
    main()
