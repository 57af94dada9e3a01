"""Agreement of the plan check and the critical path with two public sets of plans.

    python bench/public_plans.py DATA_DIR

DATA_DIR holds taskbench_llm.jsonl (plans that models wrote, from GNN4TaskPlan) and
asynchow_proscript.jsonl (AsyncHow, Lin et al. 2024, and proScript, Sakaguchi et al. 2021).
Each row is written to a file and given to `goalq check --json`, whose main function runs in this process.
"""

import argparse
import io
import json
import sys
import tempfile
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from goalq_api import cli

Row = dict[str, Any]
Judge = Callable[[Row, object, Row], bool]
"""Takes a row, the command's exit status and what it printed."""


def names_the_fault(row: Row, status: object, printed: Row) -> bool:
    """A row gives one fault; the check may find others beside it."""
    kinds = {fault["kind"] for fault in printed.get("faults", ())}
    return (status, kinds) == (0, set()) if row["fault"] is None else status == 1 and row["fault"] in kinds


def finds_the_optimum(row: Row, status: object, printed: Row) -> bool:
    return status == 0 and printed["critical_path_seconds"] == row["optimal_seconds"]


def check(row: Row, file: Path) -> tuple[object, Row]:
    steps = [
        {"estimated_seconds" if key == "seconds" else key: value for key, value in step.items()}
        for step in row["steps"]
    ]
    file.write_text(json.dumps({"goal": row["goal"], "steps": steps}), encoding="utf-8")
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()):
        try:
            cli.main(["check", str(file), "--json"])
        except SystemExit as ended:
            return ended.code, json.loads(out.getvalue() or "{}")
    raise AssertionError("The command gave no exit status.")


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
