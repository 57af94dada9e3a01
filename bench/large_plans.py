"""CPU time to read, check and analyse the largest plans, and to compile a window: the best of five runs."""

import json
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import yaml

from goalq import limits
from goalq.plan.load import read_plan_file
from goalq.plan.parse import parse_plan
from goalq.plan.series_parallel import compile_window
from goalq_planner.analysis.critical_path import analyse
from goalq_planner.checks.plans import check_data


def report(name: str, work: Callable[[], object]) -> None:
    print(f"{name}: {min(timeit.repeat(work, timer=time.process_time, number=1, repeat=5)) * 1000:.2f} ms")


def chain(length: int) -> dict[str, list[str]]:
    return {f"s{number}": [f"s{number - 1}"] if number else [] for number in range(length)}


def main() -> None:
    steps = [
        {"id": step, "task": f"Do part {step}", "depends_on": needs, "estimated_seconds": 1.5}
        for step, needs in chain(limits.STEPS).items()
    ]
    with tempfile.TemporaryDirectory() as folder:
        for name, text in [("plan.json", json.dumps(steps)), ("plan.yaml", yaml.safe_dump(steps))]:
            Path(folder, name).write_text(text, encoding="utf-8")
            report(f"read {name}, {len(steps):,} steps", partial(read_plan_file, Path(folder, name)))
    report("check it", partial(check_data, steps, None))
    report("analyse it", partial(analyse, parse_plan(steps)))
    report("compile a chain of 64", partial(compile_window, chain(64)))


if __name__ == "__main__":
    main()
