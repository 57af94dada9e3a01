"""Telling the goal's owner that it has ended or waits. Each channel is tried until it works."""

import logging
import random
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from goalq.errors import JobFailed
from goalq.serialization.model_dump import json_form
from goalq.store.goals import notifications, queries
from goalq.store.goals.notifications import Channel, Try
from goalq_workers.handlers.undelivered import Undelivered
from goalq_workers.job.interrupts import Delay
from goalq_workers.job.job import Job
from goalq_workers.user_apps import app_for_task
from goalq_workers.webhook_options import WebhookOptions

log = logging.getLogger(__name__)


def run(job: Job) -> None:
    """Deliver a notification, unless the goal has moved on since."""
    goal = queries.goal(job.store, job.goal.id)
    # A late "waiting" would overwrite a "completed" at the receiver.
    if goal.status != job.record.announces or notifications.has_successor(
        job.store, goal.id, job.record.name
    ):
        job.journal.remember(notifications.OUTDATED, lambda: True)
        return
    body = json_form(goal)
    failures = [
        failure
        for channel, send in _CHANNELS.items()
        if getattr(job.spec, channel) and (failure := _deliver(job, channel, send, body))
    ]
    if failures:
        raise _setback(job, failures)


def _send_task(job: Job, goal: dict[str, Any]) -> None:
    notify = job.spec.notify
    assert notify
    # Without a priority it would inherit this task's, and land in a list that the user's app does not read.
    app, options = job.runtime.publisher.app, {"queue": notify.queue, "priority": 0}
    if own_app := app_for_task(notify.task, job.runtime.settings, job.runtime.toolbox):
        # With no queue given, the app routes the task as it does its own calls.
        app, options = own_app, notify.model_dump(include={"queue"}, exclude_defaults=True)
    try:
        if own_app and notify.task in app.tasks:
            app.tasks[notify.task].apply_async([goal], add_to_parent=False, **options)
        else:
            app.send_task(notify.task, [goal], add_to_parent=False, **options)
    except Exception as error:
        raise Undelivered(f"The task could not be published: {error}") from error


def _post_webhook(job: Job, goal: dict[str, Any]) -> None:
    from goalq_workers.handlers.webhook import post_webhook  # The HTTP libraries are slow to import.

    post_webhook(job, goal)


Send = Callable[[Job, dict[str, Any]], None]
_CHANNELS: dict[Channel, Send] = {"notify": _send_task, "webhook": _post_webhook}


def _deliver(job: Job, channel: Channel, send: Send, goal: dict[str, Any]) -> Undelivered | None:
    """A channel that has worked is not used again while the other is retried."""
    delivered, failure = f"{notifications.TRY}{channel}", None
    if job.journal.remembers(delivered):
        return None
    attempt = Try(channel=channel, at=datetime.now(UTC))
    try:
        send(job, goal)
    except Undelivered as error:
        failure, attempt.error = error, job.runtime.redact(str(error))
        log.warning("The %s of goal %s was not delivered. %s", channel, job.goal.id, attempt.error)
    name = f"{delivered}:{job.record.outages}" if failure else delivered
    job.journal.remember(name, lambda: attempt.model_dump(mode="json"))
    return failure


def _setback(job: Job, failures: list[Undelivered]) -> Exception:
    causes = " ".join(map(str, failures))
    waits = job.runtime.settings.table("webhooks", WebhookOptions).retry_seconds
    if job.record.outages >= len(waits) or all(failure.final for failure in failures):
        return JobFailed("undelivered", causes)
    # The jitter spreads the notifications that one receiver's outage held up.
    planned = waits[job.record.outages] * random.uniform(0.8, 1.2)
    return Delay(max(planned, *(failure.retry_after for failure in failures)), causes, outage=True)
