"""Match WorkBench's goals against templates, and run those that match on a worker that has no model.

python -m bench.public_tasks.workbench_matches DATA_FOLDER [--sources] [--no-run]
"""

import argparse
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.public_tasks import workbench
from bench.public_tasks.tasks import Recorder, Task, digest, in_hash_order
from bench.public_tasks.workbench_templates import TEMPLATES
from goalq import Client
from goalq.settings import Settings
from goalq.template.parse import parse_template
from goalq.template.wordings import Wordings
from goalq_api.evaluation.outcomes import outcome_of
from goalq_workers.worker import Worker
from tests.support.redis_server import RedisServer

SEED = 0
CONTRADICTORY = "29"
"""Its gold calls contradict its wording."""
LEAST_MATCHED = 0.9


def sources(tasks: list[Task]) -> list[Task]:
    """The goals that the templates were written from: three of each kind in a seeded half."""
    kinds = {task.template for task in tasks}
    chosen = sorted(kinds - {CONTRADICTORY}, key=lambda kind: digest(SEED, kind))[: len(kinds) // 2]
    ordered = in_hash_order(tasks, "all")
    return [task for kind in chosen for task in [task for task in ordered if task.template == kind][:3]]


def has_known_wording(task: Task) -> bool:
    """Judged without goalq's matcher: here a slot takes any text."""
    wordings = TEMPLATES.get(task.template or "", {}).get("matches", ())
    patterns = (".+".join(map(re.escape, re.split(r"\$\{.*?\}", wording))) for wording in wordings)
    return any(re.fullmatch(pattern, task.goal.strip(), re.DOTALL | re.IGNORECASE) for pattern in patterns)


def verdicts(tasks: list[Task]) -> Iterator[str | None]:
    """Yield why each task ended wrong, or None. Rows are scored in order, so steps run one at a time."""
    recorder = Recorder(tasks[0], [])
    with tempfile.TemporaryDirectory() as folder, RedisServer(Path(folder)) as redis:
        settings = Settings(redis_url=redis.url)
        with Client(settings=settings) as client, Worker(settings, recorder.tools, concurrency=4):
            for name, template in TEMPLATES.items():
                client.save_template(name, template)
            for task in tasks:
                recorder.serve(task, [])
                handle = client.submit(
                    task.goal, instructions=task.instructions, max_parallel=1, max_model_calls=0
                )
                goal = handle.wait(120)
                if goal.template != task.template:
                    yield f"ran the template {goal.template}: {goal.error}"
                else:
                    yield task.check(outcome_of(client.store, handle, goal))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA_FOLDER")
    parser.add_argument("--sources", action="store_true", help="only the goals that the templates come from")
    parser.add_argument("--no-run", action="store_true", help="only match")
    args = parser.parse_args()
    tasks = workbench.load(args.data)
    seen = {task.id for task in sources(tasks)}
    tasks = [task for task in tasks if (task.id in seen) == args.sources]
    wordings = Wordings(parse_template(template, name) for name, template in TEMPLATES.items())
    found = {task.id: match.template.name for task in tasks if (match := wordings.match(task.goal))}
    matched = [task for task in tasks if found.get(task.id) == task.template]
    known = [task for task in tasks if has_known_wording(task)]
    missed = [task for task in known if task.id not in found]
    for task in missed:
        print(f"{task.id}  no match  {task.goal}")
    print(f"Goals: {len(tasks)}, of which {sum(t.template in TEMPLATES for t in tasks)} are of a known kind")
    print(f"In a template's wording: {len(known)}, of which {len(known) - len(missed)} match")
    print(f"Matches of the right kind: {len(matched)}. Of another kind: {len(found) - len(matched)}")
    if not args.no_run:
        ended = list(zip(matched, verdicts(matched), strict=True))
        for task, verdict in ended:
            if verdict:
                print(f"{task.id}  kind {task.template}  {verdict}")
        for label, writes in (("with writes", True), ("without", False)):
            right = [verdict is None for task, verdict in ended if bool(task.gold_tools) == writes]
            print(f"Right with no model call, {label}: {sum(right)} of {len(right)}")
    sys.exit(len(found) > len(matched) or len(missed) > (1 - LEAST_MATCHED) * len(known))


if __name__ == "__main__":
    main()
