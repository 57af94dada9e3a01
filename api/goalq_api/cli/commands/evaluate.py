"""`goalq eval`: run a file of cases here, and report how many came out right."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from goalq.client import Client
from goalq.errors import GoalqError, InvalidInput, SetupError
from goalq.goal.spec import GoalSpec
from goalq.settings import Settings
from goalq.suggestions import Suggester
from goalq.tools.toolbox import Toolbox
from goalq_api.cli import exit_codes, preflight, terminal
from goalq_api.cli.flags import AsJson, Given, with_flags
from goalq_api.cli.goal_flags import BUDGETS, PLANNING
from goalq_api.cli.graceful_shutdown import GracefulWorker, interruptible
from goalq_api.cli.inline_worker import private_worker
from goalq_api.cli.setting_flags import STORE, WORKER, client_from, settings_from
from goalq_api.cli.views import evaluation as view
from goalq_api.evaluation.cases import Case, load_cases
from goalq_api.evaluation.endpoints import through_caches
from goalq_api.evaluation.results import Result, ResultFolder
from goalq_api.evaluation.runner import Runner, describe_setup, queue_id
from goalq_api.local_model import serve_local
from goalq_workers.worker import Worker

ROOT = Path("goalq-eval")
RESUME = "Run the same command again to continue."

Cases = Annotated[Path, typer.Argument(metavar="CASES.jsonl", help="A goal and its `expect` on each line.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="For the results (goalq-eval/CASES/MODEL).")]
Compare = Annotated[Path | None, typer.Option(metavar="DIR", help="The results of a run to compare with.")]
Only = Annotated[list[str] | None, typer.Option("--case", metavar="ID", help="Only this case. Repeatable.")]
Jobs = Annotated[int, typer.Option(min=1, max=100, metavar="N", help="How many cases run at once.")]
Again = Annotated[bool, typer.Option("--again", help="Run cases that have a saved result too.")]
Cache = Annotated[Path, typer.Option(metavar="DIR", help="For the model's replies.")]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Run every case, and reuse no reply.")]
MinScore = Annotated[float, typer.Option(min=0, max=1, metavar="SHARE", help="Exit with 1 below this share.")]


@with_flags(fields=PLANNING | BUDGETS, given=WORKER | STORE)
def evaluate(
    cases_file: Cases,
    *,
    out: Out = None,
    compare: Compare = None,
    only: Only = None,
    jobs: Jobs = 1,
    again: Again = False,
    cache: Cache = ROOT / "replies",
    no_cache: NoCache = False,
    min_score: MinScore = 0,
    as_json: AsJson = False,
    fields: Given,
    given: Given,
) -> None:
    """Run goals whose right outcome is known, and report how many came out right. The tools really run.

    Exit status: 0 finished, 1 below --min-score, 2 bad input or set-up, 3 interrupted.
    """
    with interruptible(), terminal.stdout_reserved():
        settings, cases = settings_from(given), _chosen(load_cases(cases_file, fields), only)
        name = "-".join(filter(None, [settings.model or "no-model", fields.get("strategy")]))
        folder = ResultFolder(out or ROOT / cases_file.stem / re.sub(r"[^\w.-]", "_", name))
        earlier = _earlier_results(compare, cases) if compare else None
        try:
            with ExitStack() as stack:
                replies = Path(stack.enter_context(TemporaryDirectory())) if no_cache else cache
                runner, worker = _set_up(settings, given, cases, folder, replies, stack)
                results = _run(runner, worker, cases, jobs, again or no_cache)
        except OSError as error:
            raise SetupError(f"Cannot continue the evaluation: {error}") from None
        if as_json:
            terminal.emit_json(view.as_json(results))
        else:
            terminal.emit(view.as_report(results, folder, earlier, given, {c.id for c in cases if c.export}))
    if sum(result.correct for result in results) / len(results) < min_score:
        raise typer.Exit(exit_codes.FAILED)


def _chosen(cases: list[Case], ids: list[str] | None) -> list[Case]:
    known = [case.id for case in cases]
    for case_id in ids or ():
        if case_id not in known:
            raise InvalidInput(f"There is no case {case_id!r}.{Suggester(known).hint(case_id)}")
    return [case for case in cases if not ids or case.id in ids]


def _earlier_results(path: Path, cases: Sequence[Case]) -> list[Result]:
    if results := [result for case in cases if (result := ResultFolder(path).get(case.id))]:
        return results
    raise InvalidInput(f"{path} has no result of these cases. Give the folder that an earlier run printed.")


def _set_up(
    settings: Settings, given: Given, cases: list[Case], folder: ResultFolder, replies: Path, stack: ExitStack
) -> tuple[Runner, Worker]:
    client = stack.enter_context(client_from(given, settings))
    served = stack.enter_context(serve_local(client.settings))
    cached, caches = through_caches(served, replies, stack)
    worker = stack.enter_context(private_worker(cached, queue_id(folder), given))
    toolbox = worker.open().toolbox
    _check(client, served, cases, toolbox)
    return Runner(client, folder, describe_setup(settings, toolbox), cached, caches), worker


def _check(client: Client, settings: Settings, cases: Sequence[Case], toolbox: Toolbox) -> None:
    """Refuse a missing tool or an unusable endpoint before any case runs."""
    if any(case.export for case in cases):
        preflight.check_model(settings, GoalSpec(goal="Replay"), None, toolbox)
    if not (cases := [case for case in cases if not case.export]):
        return
    for case in cases:
        try:
            usable = preflight.usable_tools(toolbox, settings, case.spec.tools)
            plan = client.with_plan(case.spec).plan
            preflight.check_remaining(plan.steps if plan else [], usable)
            for call in case.expect.calls:
                if call.tool not in usable.tools:
                    hint = Suggester(usable.tools).hint(call.tool) or " Is --tools missing?"
                    raise InvalidInput(f"It expects a call of {call.tool!r}, which it cannot use.{hint}")
        except GoalqError as error:
            raise InvalidInput(f"Case {case.id}: {error}") from None
    spec = client.with_plan(next((case for case in cases if case.spec.plan is None), cases[0]).spec)
    preflight.check_model(settings, spec, spec.plan.steps if spec.plan else None, toolbox)


def _run(runner: Runner, worker: Worker, cases: Sequence[Case], jobs: int, again: bool) -> list[Result]:
    results = {} if again else {case.id: saved for case in cases if (saved := runner.saved(case))}
    if results:
        terminal.say(f"{len(results)} of {len(cases)} cases have a saved result. --again runs them too.")
    if remaining := [case for case in cases if case.id not in results]:
        with GracefulWorker(worker, exit_codes.NOT_ENDED, RESUME) as running:
            for result in runner.run(remaining, jobs, lambda: running.stopping or worker.wait(0)):
                results[result.id] = result
                terminal.say(view.progress(result, list(results.values()), len(cases)))
    if len(results) < len(cases):
        terminal.say(f"Stopped after {len(results)} of {len(cases)} cases. {RESUME}")
        raise typer.Exit(exit_codes.NOT_ENDED)
    if runner.reused_replies:
        terminal.say(f"Replies reused: {runner.reused_replies}. Their tokens and cost are counted below.")
    return [results[case.id] for case in cases]
