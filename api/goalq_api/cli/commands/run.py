from typing import Annotated, NoReturn

import typer

from goalq import redis_keys
from goalq.client import Client
from goalq.errors import InvalidInput
from goalq_api.cli import preflight, terminal
from goalq_api.cli.commands.plan import run_dry
from goalq_api.cli.flags import AsJson, Given, with_flags
from goalq_api.cli.goal_flags import GOAL, GoalText, IdempotencyKey, read_spec, refuse_faults
from goalq_api.cli.graceful_shutdown import Concurrency, interruptible
from goalq_api.cli.inline_worker import goal_id_for, private_worker, remaining_work, run_to_completion
from goalq_api.cli.plan_analysis import DryRunFlag
from goalq_api.cli.setting_flags import STORE, WORKER, client_from, settings_from
from goalq_api.cli.views.result import conclude, is_private
from goalq_api.cli.watch import Follower
from goalq_api.local_model import serve_local
from goalq_workers.app.factory import DEFAULT_CONCURRENCY
from goalq_workers.job.model_calls.budgets import needs_model

Resume = Annotated[str | None, typer.Option(metavar="ID", help="Continue a goal that was interrupted.")]


@with_flags(fields=GOAL, given=WORKER | STORE)
def run(
    goal: GoalText = None,
    *,
    resume: Resume = None,
    concurrency: Concurrency = DEFAULT_CONCURRENCY,
    as_json: AsJson = False,
    dry_run: DryRunFlag = False,
    idempotency_key: IdempotencyKey = None,
    fields: Given,
    given: Given,
) -> None:
    """Run one goal on a worker and a queue of its own, and print its answer.

    Exit status: 0 completed, 1 ended otherwise, 2 bad input or set-up, 3 not ended yet, 4 not all done.
    """
    if concurrency != DEFAULT_CONCURRENCY:
        given["concurrency"] = concurrency
    if resume is not None and (goal is not None or fields or idempotency_key is not None):
        raise InvalidInput("--resume takes no goal or goal options. To raise a budget, use goalq retry.")
    if dry_run:
        run_dry(goal, fields, given, as_json)
    if "plan" not in fields and resume is None:
        read_spec(goal, fields)  # Before anything is started for it.
    with interruptible(), terminal.stdout_reserved(), client_from(given, settings_from(given)) as client:
        if resume is not None:
            _resume(client, resume, given, as_json)
        if "queue" in fields:
            handle = client.enqueue(read_spec(goal, fields), idempotency_key=idempotency_key)
            _leave_to_workers(client, handle.id, given, as_json)
        _start(client, goal, fields, idempotency_key, given, as_json)


def _start(
    client: Client, goal: str | None, fields: Given, key: str | None, given: Given, as_json: bool
) -> NoReturn:
    goal_id = goal_id_for(client.tenant, key)
    with serve_local(client.settings) as settings, private_worker(settings, goal_id, given) as worker:
        toolbox = preflight.usable_tools(worker.open().toolbox, settings, fields.get("tools"))
        if "plan" in fields:
            refuse_faults(fields["plan"], toolbox)
        spec = read_spec(goal, fields | {"queue": redis_keys.private_queue(goal_id)})
        if spec.template is not None:
            client.get_template(spec.template)  # The only worker has this client's folder.
        plan = client.with_plan(spec).plan or client.matched_plan(spec)
        steps = plan.steps if plan else None
        preflight.check_model(settings, spec, steps, toolbox)
        worker.app.goalq.expects_model_calls = needs_model(steps)
        client.enqueue(spec, goal_id=goal_id, idempotency_key=key)
        terminal.say(f"Goal {goal_id}")
        run_to_completion(client, worker, goal_id, given, as_json)


def _resume(client: Client, goal_id: str, given: Given, as_json: bool) -> NoReturn:
    goal = client.get(goal_id)
    if goal.ended:
        conclude(goal, given, as_json)
    if not is_private(goal):
        _leave_to_workers(client, goal_id, given, as_json)
    spec, steps = remaining_work(client, goal_id)
    with serve_local(client.settings) as settings, private_worker(settings, goal_id, given) as worker:
        toolbox = preflight.usable_tools(worker.open().toolbox, settings, spec.tools)
        preflight.check_remaining(steps or [], toolbox)
        preflight.check_model(settings, spec, steps, toolbox)
        run_to_completion(client, worker, goal_id, given, as_json)


def _leave_to_workers(client: Client, goal_id: str, given: Given, as_json: bool) -> NoReturn:
    """A worker of ours on a shared queue would take other goals' work."""
    queue = client.get(goal_id).queue
    terminal.say(f"Goal {goal_id} is on the shared queue {queue!r}, so that queue's workers run it.")
    conclude(Follower(client, goal_id).follow_until_interrupted(), given, as_json)
