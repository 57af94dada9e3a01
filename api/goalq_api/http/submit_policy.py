"""What a caller with a key may ask for. It is trusted less than one who can reach Redis."""

import re
from typing import Any

from goalq.errors import InvalidInput
from goalq.goal.parse import parse_spec
from goalq.goal.spec import GoalSpec
from goalq.redis_keys import PRIVATE_QUEUE_PREFIX
from goalq.security import allowlist
from goalq.settings import DEFAULT_QUEUE
from goalq_api.http.dependencies import Service
from goalq_api.http.options import ANY

# A queue's name is a key in Redis, so it must not be that of a key of goalq, kombu or Celery.
_QUEUE = re.compile(r"\w[\w.-]*")
_NOT_QUEUES = ("_kombu", "unacked", "celery-task", "chord-unlock", PRIVATE_QUEUE_PREFIX)
_NOT_CALLBACKS = ("goalq.", "celery.")


def permitted_spec(service: Service, fields: Any) -> GoalSpec:
    """Validate a goal, and refuse a queue, task or webhook that HTTP callers may not use."""
    spec, options = parse_spec(fields), service.options
    _check_queue("queue", spec.queue)
    usual = service.defaults.get("queue", DEFAULT_QUEUE)
    queues = _permitted(service, options.queues, usual)
    queue = spec.queue if "queue" in spec.model_fields_set else usual
    if not {ANY, queue} & set(queues):
        raise InvalidInput(
            f"The queue {queue!r} is not one of this server's [http] queues: {', '.join(queues)}."
        )
    if spec.webhook and not allowlist.allows(service.settings.webhook_hosts, spec.webhook):
        raise InvalidInput("The webhook's host is not one that the operator lists in GOALQ_WEBHOOK_HOSTS.")
    if spec.notify:
        _check_queue("notify.queue", spec.notify.queue)
        _check_callback(spec.notify.task, _permitted(service, options.notify_tasks))
    return spec


def _permitted(service: Service, listed: tuple[str, ...] | None, *unlisted: str) -> tuple[str, ...]:
    """What the operator lists. With no list, a server that has keys allows only `unlisted`."""
    if listed is not None:
        return listed
    return unlisted if service.keys else (ANY,)


def _check_queue(field: str, name: str) -> None:
    if not _QUEUE.fullmatch(name):
        raise InvalidInput(f"`{field}` may hold only letters, digits, '_', '.' and '-'.")
    if name.startswith(_NOT_QUEUES):
        raise InvalidInput(f"`{field}` cannot be {name[:80]!r}: that name is reserved.")


def _check_callback(task: str, listed: tuple[str, ...]) -> None:
    if task.startswith(_NOT_CALLBACKS):
        raise InvalidInput(f"`notify.task` must be a task of your own app, not {task[:80]!r}.")
    if not {ANY, task} & set(listed):
        raise InvalidInput(
            f"The task {task[:80]!r} is not one that the operator lists in [http] notify_tasks."
        )
