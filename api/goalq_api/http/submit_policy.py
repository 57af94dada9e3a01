"""What a caller with a key may ask for. It is trusted less than one who can reach Redis."""

import re
from typing import Any

from goalq.errors import InvalidInput
from goalq.goal.parse import parse_spec
from goalq.goal.spec import GoalSpec
from goalq.redis_keys import PRIVATE_QUEUE_PREFIX
from goalq.security import allowlist
from goalq_api.http.dependencies import Service

# A queue's name is a key in Redis, so it must not be that of a key of goalq, kombu or Celery.
_QUEUE = re.compile(r"\w[\w.-]*")
_NOT_QUEUES = ("_kombu", "unacked", "celery-task", "chord-unlock", PRIVATE_QUEUE_PREFIX)
_NOT_CALLBACKS = ("goalq.", "celery.")


def permitted_spec(service: Service, fields: Any) -> GoalSpec:
    """Validate a goal, and refuse a queue, task or webhook that HTTP callers may not use."""
    spec, options = parse_spec(fields), service.options
    _check_queue("queue", spec.queue)
    if options.queues is not None and spec.queue not in options.queues:
        raise InvalidInput(
            f"The queue {spec.queue!r} is not one of this server's: {', '.join(options.queues)}."
        )
    if spec.webhook and not allowlist.allows(service.settings.webhook_hosts, spec.webhook):
        raise InvalidInput("The webhook's host is not one that the operator lists in GOALQ_WEBHOOK_HOSTS.")
    if spec.notify:
        _check_queue("notify.queue", spec.notify.queue)
        _check_callback(spec.notify.task, options.notify_tasks)
    return spec


def _check_queue(field: str, name: str) -> None:
    if not _QUEUE.fullmatch(name):
        raise InvalidInput(f"`{field}` may hold only letters, digits, '_', '.' and '-'.")
    if name.startswith(_NOT_QUEUES):
        raise InvalidInput(f"`{field}` cannot be {name[:80]!r}: that name is reserved.")


def _check_callback(task: str, listed: tuple[str, ...] | None) -> None:
    if task.startswith(_NOT_CALLBACKS):
        raise InvalidInput(f"`notify.task` must be a task of your own app, not {task[:80]!r}.")
    if listed is not None and task not in listed:
        raise InvalidInput(
            f"The task {task[:80]!r} is not one that the operator lists in [http] notify_tasks."
        )
