"""Run public tasks on the model that OPENAI_BASE_URL and GOALQ_MODEL name.

Each run is saved as OUT/SET/SYSTEM/ID.json, with its requests and replies in ID.txt. A task that is
already saved is not run again.
"""

import argparse
import sys
from collections import defaultdict
from contextlib import closing
from itertools import count
from pathlib import Path

from bench.public_tasks import acebench, nestful, should_not_act, systems, tau_retail, workbench
from bench.public_tasks.systems import Caps
from bench.public_tasks.tasks import Task, in_hash_order
from goalq.errors import GoalqError
from goalq.model.routing import OPENAI_URL
from goalq.settings import load_settings
from goalq_api.evaluation import report
from goalq_api.evaluation.conversation import render
from goalq_api.evaluation.reply_cache import ReplyCache
from goalq_api.evaluation.results import Result, ResultFolder

# ACEBench's gold calls alone can take more than 600 tokens.
SETS = {
    "nestful": (nestful.load, Caps(6, 600)),
    "acebench": (acebench.load, Caps(6, 1200)),
    "should_not_act": (should_not_act.load, Caps(6, 1200)),
    "tau_retail": (tau_retail.load, Caps(30, 4096)),
    "workbench": (workbench.load, Caps(20, 4096)),
}
MODEL_TIMEOUT_SECONDS = 3600


def parse_arguments(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.public_tasks", description=__doc__)
    parser.add_argument("set", choices=SETS)
    parser.add_argument("data", type=Path, metavar="DATA_DIR")
    parser.add_argument("--system", choices=systems.SYSTEMS, default="auto")
    parser.add_argument("--half", choices=("tune", "test", "all"), default="tune")
    parser.add_argument(
        "--each-template", type=int, metavar="N", help="only each template's Nth task, from 1"
    )
    parser.add_argument("--skip", type=int, default=0, metavar="N", help="leave out the half's first N")
    parser.add_argument("--limit", type=int, metavar="N", help="the next N of the half, in hash order")
    parser.add_argument("--ids", nargs="+", metavar="ID", help="only these tasks of the half")
    parser.add_argument("--shard", default="0/1", metavar="I/N", help="every Nth task, from the Ith")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--cache", type=Path, metavar="DIR", help="for model replies (OUT/replies)")
    parser.add_argument("--again", action="store_true", help="run saved tasks again, reusing replies")
    parser.add_argument("--max-model-calls", type=int, metavar="N")
    parser.add_argument("--max-output-tokens", type=int, metavar="N", help="for each model call")
    args = parser.parse_args(argv)
    if args.system == "gold" and args.set not in ("tau_retail", "workbench"):
        parser.error("only tau_retail and workbench have gold plans")
    if args.each_template is not None and (args.set != "workbench" or args.each_template < 1):
        parser.error("--each-template takes a number from 1, and only workbench has templates")
    return args


def choose(tasks: list[Task], args: argparse.Namespace) -> list[Task]:
    tasks, places = in_hash_order(tasks, args.half), defaultdict(lambda: count(1))
    if args.each_template:
        tasks = [task for task in tasks if next(places[task.template]) == args.each_template]
    tasks = tasks[args.skip :]
    if unknown := set(args.ids or ()) - {task.id for task in tasks}:
        sys.exit(f"The {args.half} half has no task {', '.join(sorted(unknown))}.")
    index, shards = map(int, args.shard.split("/"))
    return [task for task in tasks if not args.ids or task.id in args.ids][: args.limit][index::shards]


def main(argv: list[str] | None = None) -> None:
    args = parse_arguments(argv)
    load, caps = SETS[args.set]
    caps = Caps(args.max_model_calls or caps.model_calls, args.max_output_tokens or caps.output_tokens)
    tasks, folder = choose(load(args.data), args), ResultFolder(args.out / args.set / args.system)
    settings = load_settings(model_timeout_seconds=MODEL_TIMEOUT_SECONDS)
    if settings.model is None and args.system != "gold":
        sys.exit("Set GOALQ_MODEL, and OPENAI_BASE_URL or OPENAI_API_KEY.")
    replies = args.cache or args.out / "replies"
    with ReplyCache(settings.base_url or OPENAI_URL, replies, MODEL_TIMEOUT_SECONDS) as cache:
        settings = settings.model_copy(update={"base_url": cache.url})
        results, new = [], [task for task in tasks if args.again or folder.get(task.id) is None]
        with closing(systems.run(args.system, new, settings, caps)) as outcomes:
            for task in tasks:
                if args.again or (result := folder.get(task.id)) is None:
                    reason = task.check(outcome := next(outcomes))
                    result = Result(**dict(outcome), id=task.id, correct=reason is None, reason=reason)
                    folder.save(result, render(cache.take_exchanges(outcome.goal_id)))
                results.append(result)
                score = f"{sum(each.correct for each in results)}/{len(results)} of {len(tasks)}"
                status = "declined" if result.declined else "partial" if result.partial else result.status
                print(f"{score}  {task.id}  {status}  {result.reason or 'right'}", flush=True)
    if results:
        print(report.table({args.system: results}))
        print(f"Declined: {sum(result.declined for result in results)} of {len(results)}.")


if __name__ == "__main__":
    try:
        main()
    except (GoalqError, OSError) as error:
        sys.exit(str(error))
