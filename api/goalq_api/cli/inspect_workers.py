"""Which workers are there, and whether any of them will take a goal."""

import logging
import shlex

from goalq import redis_keys
from goalq.client import Client
from goalq.settings import DEFAULT_QUEUE
from goalq.store.goals import queries

log = logging.getLogger(__name__)
REPLY_SECONDS = 1


def queues_by_worker(client: Client) -> dict[str, list[str]]:
    """Ask the running workers which queues they serve."""
    try:
        replies = client.publisher.app.control.inspect(timeout=REPLY_SECONDS).active_queues() or {}
    except Exception as error:  # The store's own next read names the cause better than kombu does.
        log.debug("The workers could not be asked: %r", error)
        return {}
    return {name: sorted(queue["name"] for queue in queues) for name, queues in sorted(replies.items())}


def answering_worker(client: Client, pattern: str, seconds: float) -> str | None:
    """The name of the first worker to answer whose name fits the shell pattern."""
    try:
        replies = client.publisher.app.control.ping(timeout=seconds, limit=1, pattern=pattern, matcher="glob")
    except Exception as error:
        log.debug("The workers could not be asked: %r", error)
        return None
    return next((str(name) for reply in replies or () for name in reply), None)


def unserved_queue(client: Client, goal_id: str) -> str | None:
    """A queue that the goal needs and that no worker answers for."""
    state = queries.plan_state(client.store, goal_id)
    pending = (step for name, step in state.steps.items() if state.statuses[name] == "pending")
    needed = [queries.record(client.store, goal_id).queue, *(step.queue for step in pending if step.queue)]
    served = {queue for queues in queues_by_worker(client).values() for queue in queues}
    return next((queue for queue in needed if queue not in served), None)


def how_to_serve(queue: str) -> str:
    """Return the command that starts a worker for this queue."""
    if queue.startswith(redis_keys.PRIVATE_QUEUE_PREFIX):
        return f"goalq run --resume {queue.removeprefix(redis_keys.PRIVATE_QUEUE_PREFIX)}"
    return "goalq worker" + ("" if queue == DEFAULT_QUEUE else f" --queue {shlex.quote(queue)}")
