"""Builds Celery's chains, groups and chords from a series-parallel shape."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

from celery import Signature, chain, chord, group

from goalq.broker.app import JOIN_TASK, offer, task_signature
from goalq.plan.series_parallel import Group, Shape
from goalq.store.records import Window


@dataclass(frozen=True)
class Builder:
    """Builds a canvas from a shape.

    Every group that has a successor is closed by an explicit chord whose body is one task.

    Left to Celery, a group followed by a group runs steps early or twice, and its messages swell.
    """

    app: Any
    step: Callable[[str], Any]
    join: Callable[[], Any]

    @classmethod
    def of(cls, app: Any, window: Window, canvas: str | None) -> Self:
        """Return the builder for a window's jobs, which the registered `canvas` carries."""
        jobs = {job.job: job for job in window.jobs}
        # On a queue that this window's first step already needs a worker for.
        queue = window.jobs[0].queue
        return cls(
            app,
            step=lambda name: offer(app, window, jobs[name], canvas),
            join=lambda: task_signature(app, JOIN_TASK, {"goal": window.goal}, queue, window.level),
        )

    def send(self, shape: Shape) -> None:
        """Build the canvas for `shape`, and publish it."""
        canvas = self.build(shape)
        tasks = canvas.tasks if canvas.subtask_type == "chain" else [canvas]
        if all(type(task) is Signature for task in tasks):
            # The message that Celery would send, without first copying each task and giving it a result.
            tasks[0].apply_async(chain=list(tasks[:0:-1]) or None, add_to_parent=False)
        else:
            canvas.apply_async(add_to_parent=False)

    def build(self, shape: Shape, followed: bool = False) -> Any:
        """Return the canvas for `shape`. `followed` says whether another task comes after it."""
        if isinstance(shape, str):
            return self.step(shape)
        links = list(self._links([shape] if isinstance(shape, Group) else shape.parts, followed))
        # Given a keyword, `chain` keeps its parts as they are instead of merging them with `|`.
        return links[0] if len(links) == 1 else chain(links, app=self.app)

    def _links(self, parts: Sequence[Shape], followed: bool) -> Iterator[Any]:
        rest = list(parts)
        while rest:
            part = rest.pop(0)
            if not isinstance(part, Group):
                yield self.build(part)
            elif rest or followed:
                header = [self.build(branch, followed=True) for branch in part.parts]
                body = self.build(rest.pop(0)) if rest and isinstance(rest[0], str) else self.join()
                yield chord(header, body, app=self.app)
            else:
                yield group([self.build(branch) for branch in part.parts], app=self.app)
