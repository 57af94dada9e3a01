"""Agreement of the plan check and the critical path with two public sets of plans.

    python bench/public_plans.py DATA_DIR

DATA_DIR holds taskbench_llm.jsonl (plans that models wrote, from GNN4TaskPlan) and
asynchow_proscript.jsonl (AsyncHow, Lin et al. 2024, and proScript, Sakaguchi et al. 2021).
Each row is written to a file and takes the path of `goalq check`.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from goalq.errors import Fault
from goalq.plan import Plan
from goalq.plan_file import read_plan_file
from goalq_planner.analysis import analyse
from goalq_planner.checks import check_data

Row = dict[str, Any]
Judge = Callable[[Row, Plan | None, list[Fault]], bool]


def names_the_fault(row: Row, plan: Plan | None, faults: list[Fault]) -> bool:
    """A row gives one fault; the check may find others beside it."""
    return not faults if row["fault"] is None else row["fault"] in {fault.kind for fault in faults}


def finds_the_optimum(row: Row, plan: Plan | None, faults: list[Fault]) -> bool:
    return plan is not None and not faults and analyse(plan).critical_path_seconds == row["optimal_seconds"]


def check(row: Row, file: Path) -> tuple[Plan | None, list[Fault]]:
    steps = [
        {"estimated_seconds" if key == "seconds" else key: value for key, value in step.items()}
        for step in row["steps"]
    ]
    file.write_text(json.dumps({"goal": row["goal"], "steps": steps}), encoding="utf-8")
    return check_data(read_plan_file(file), None)


def agrees(source: Path, judge: Judge) -> bool:
    with source.open(encoding="utf-8") as lines, tempfile.TemporaryDirectory() as folder:
        rows = [json.loads(line) for line in lines]
        missed = [row["id"] for row in rows if not judge(row, *check(row, Path(folder, "plan.json")))]
    print(f"{source.name}: {len(rows) - len(missed)} of {len(rows)} agree")
    for row_id in missed:
        print(f"  differs: {row_id}")
    return bool(rows) and not missed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data_dir", type=Path)
    folder = parser.parse_args().data_dir
    verdicts = [
        agrees(folder / "taskbench_llm.jsonl", names_the_fault),
        agrees(folder / "asynchow_proscript.jsonl", finds_the_optimum),
    ]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
