"""One goal on a worker and a queue of its own."""

import json
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from typing import NoReturn, cast
from uuid import NAMESPACE_OID, uuid5

from goalq import redis_keys
from goalq.client import Client
from goalq.errors import SetupError
from goalq.goal import Goal
from goalq.goal.spec import GoalSpec
from goalq.plan import Step
from goalq.settings import Settings
from goalq.store import submit
from goalq.store.goals import notifications, queries
from goalq.tools.toolbox import Item, Toolbox
from goalq.waits.builtin import WAIT_TOOLS
from goalq_api.cli import exit_codes, terminal
from goalq_api.cli.flags import Given
from goalq_api.cli.graceful_shutdown import GracefulWorker
from goalq_api.cli.prompts import decide_here
from goalq_api.cli.views.result import conclude, resume_command
from goalq_api.cli.watch import Follower
from goalq_workers.app.factory import DEFAULT_CONCURRENCY
from goalq_workers.worker import Worker


def goal_id_for(tenant: str, idempotency_key: str | None) -> str:
    """Return a new goal's id, which is always the same for one idempotency key.

    The queue is named after the id and is part of the goal's fields.
    """
    if idempotency_key is None:
        return submit.new_goal_id()
    return str(uuid5(NAMESPACE_OID, json.dumps(["goalq.run", tenant, idempotency_key])))


@contextmanager
def private_worker(settings: Settings, goal_id: str, given: Given, *items: Item) -> Iterator[Worker]:
    """A worker for one goal, with its tools loaded, that has not started yet."""
    concurrency = given.get("concurrency", DEFAULT_CONCURRENCY)
    worker = Worker(settings, items, queues=[redis_keys.private_queue(goal_id)], concurrency=concurrency)
    try:
        _take_agents_steps(worker.open().toolbox)
        yield worker
    finally:
        worker.app.goalq.close()


def _take_agents_steps(toolbox: Toolbox) -> None:
    """Listening on an agent's queue would take other goals' steps, so its steps come here instead.

    An agent keeps its queue only if it has tools that this process lacks.
    """
    agents = cast(MutableMapping[str, object], toolbox.agents)
    for name, agent in list(toolbox.agents.items()):
        if set(agent.tools or ()) <= {*toolbox.tools, "ask_user", *WAIT_TOOLS}:
            agents[name] = agent.model_copy(update={"queue": None})


def remaining_work(client: Client, goal_id: str) -> tuple[GoalSpec, list[Step] | None]:
    """A stored goal's spec, and the steps that are still to run; None if it has no plan yet."""
    stored = client.store.read(lambda redis: redis.hget(redis_keys.key("goal", goal_id), "spec"))
    spec, state = GoalSpec.model_validate_json(stored), queries.plan_state(client.store, goal_id)
    if state.version == 0:
        plan = queries.submitted_plan(client.store, goal_id)
        return spec, plan.steps if plan else None
    done = ("completed", "skipped")
    return spec, [step for name, step in state.steps.items() if state.statuses[name] not in done]


def run_to_completion(client: Client, worker: Worker, goal_id: str, given: Given, as_json: bool) -> NoReturn:
    """Work on the goal until it ends, waits for someone who is not here, or is interrupted."""
    handle = client.handle(goal_id)
    others = any(agent.queue for agent in worker.open().toolbox.agents.values())
    follower = Follower(client, goal_id, watch_workers=others)
    with GracefulWorker(
        worker, exit_codes.NOT_ENDED, f"Go on with:\n  {resume_command(goal_id, given)}"
    ) as graceful:
        while True:
            goal = follower.follow(until=lambda: graceful.stopping or worker.wait(0))
            if graceful.stopping or not _can_ask(goal) or not decide_here(handle, goal):
                break
        if goal.ended or goal.status == "waiting":
            _wait_for_notifications(client, goal_id, graceful)
        if not goal.ended:
            if goal.status != "waiting" and not graceful.stopping and worker.wait(0):
                raise SetupError(f"The worker stopped. Go on with: {resume_command(goal_id, given)}")
            graceful.finish()
            goal = handle.get()
        conclude(goal, given, as_json)


def _wait_for_notifications(client: Client, goal_id: str, graceful: GracefulWorker) -> None:
    """No other worker serves this queue, so the goal's webhook and `notify` get their one try here."""
    while not (
        graceful.stopping or notifications.all_tried(client.store, goal_id) or graceful.worker.wait(0.05)
    ):
        pass


def _can_ask(goal: Goal) -> bool:
    return goal.status == "waiting" and terminal.is_interactive()
