"""Print saved runs beside their targets. Systems are compared on the tasks that all of them have run.

RUNS are folders that `python -m bench.public_tasks` wrote, or files that --save wrote. Such a file has
ids and scores but no task's text, so it can be published. A later run of a task replaces an earlier one.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.public_tasks import targets
from bench.public_tasks.tasks import half_of, read_lines
from goalq_api.evaluation import report
from goalq_api.evaluation.results import Result, ResultFolder

_USAGE = {"model_calls", "prompt_tokens", "completion_tokens"}
_PUBLISHED = dict.fromkeys(
    ("id", "correct", "status", "error_code", "partial", "seconds", "task_steps"), True
) | {"usage": _USAGE}


def scores_in(path: Path) -> Iterator[dict[str, Any]]:
    if not path.is_dir():
        yield from read_lines(path)
        return
    for folder in sorted(path.glob("*/*/")):
        for result in ResultFolder(folder).all():
            score = result.model_dump(include=_PUBLISHED)
            kind = result.reason and result.reason.partition(":")[0]
            yield {"set": folder.parent.name, "system": folder.name} | score | {"reason": kind}


def tables(scores: list[dict[str, Any]]) -> Iterator[str]:
    runs: dict[tuple[str, str], dict[str, dict[str, Result]]] = defaultdict(lambda: defaultdict(dict))
    for score in scores:
        runs[half_of(score["id"]), score["set"]][score["system"]][score["id"]] = Result(goal_id="", **score)
    for half in sorted({half for half, _ in runs}):
        compared: dict[str, targets.Systems] = {}
        for name in sorted(name for of_half, name in runs if of_half == half):
            systems = runs[half, name]
            shared = sorted(set.intersection(*map(set, systems.values())))
            counts = ", ".join(f"{system} {len(results)}" for system, results in systems.items())
            yield f"## {name}, {half} half\n\nTasks run: {counts}. By all of them: {len(shared)}."
            if shared:
                compared[name] = {
                    system: [results[id] for id in shared] for system, results in systems.items()
                }
                yield report.table(compared[name])
                declines = (
                    f"{system} {sum(r.declined for r in each)}" for system, each in compared[name].items()
                )
                yield f"Declined, of {len(shared)}: {', '.join(declines)}."
        if rows := list(targets.rows(compared)):
            yield f"## Targets, {half} half\n\n{report.markdown([targets.HEADER, *rows])}"


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.public_tasks.report", description=__doc__)
    parser.add_argument("runs", type=Path, nargs="+", metavar="RUNS")
    parser.add_argument("--half", choices=("tune", "test", "all"), default="all")
    parser.add_argument("--systems", nargs="+", metavar="NAME", help="only these")
    parser.add_argument("--save", type=Path, metavar="FILE.jsonl", help="write the scores here")
    args = parser.parse_args(argv)
    latest = {(s["set"], s["system"], s["id"]): s for path in args.runs for s in scores_in(path)}
    scores = [
        score
        for (_, system, task_id), score in sorted(latest.items())
        if args.half in ("all", half_of(task_id)) and system in (args.systems or [system])
    ]
    print("\n\n".join(tables(scores)) or "There are no such runs.")
    if args.save:
        args.save.write_text("".join(json.dumps(score) + "\n" for score in scores), encoding="utf-8")


if __name__ == "__main__":
    main()
