"""Telling the goal's owner that it has ended or waits."""

from goalq.store import reading
from goalq_workers.job import Job


def run(job: Job) -> None:
    goal = reading.goal(job.store, job.goal.id).model_dump(mode="json")
    if notify := job.spec.notify:
        job.runtime.publisher.app.send_task(notify.task, [goal], queue=notify.queue, add_to_parent=False)
