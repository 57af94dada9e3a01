"""A change to a plan, in the form that the scripts take."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal
from uuid import uuid4

from goalq import limits
from goalq.errors import Conflict, LimitExceeded
from goalq.plan import StoredStep
from goalq.plan.remaining_paths import longest_first
from goalq.serialization.json_codec import dumps
from goalq.store.records import step_job
from goalq.store.store import Reply

Cause = Literal["plan", "replan", "fallback", "expand", "revise", "edit", "retry"]


class StalePlan(Conflict):
    """The plan, or the status of a step, changed after the patch was checked."""


@dataclass(frozen=True)
class PlanChange:
    """Steps to add, replace or remove, ready for the store."""

    cause: Cause
    steps: Sequence[StoredStep] = ()
    remove: Sequence[str] = ()
    version: int | None = None
    """The version that it was checked against. Without one it only adds steps and rewrites its maker's."""
    dealt_with: Sequence[str] = ()
    """Failures that it handles without touching their steps."""
    kept: Sequence[str] = ()
    """Steps that started while the plan was being written, and stay as they are."""
    repairs: bool = False
    """It is a repair, as every replan is, so its steps have no authority of their own."""
    heeds: bool = False
    """The replanner made it after reading the goal's messages beside the whole plan."""
    template: str | None = None
    """The template that the goal matched, whose steps these are."""

    def arguments(self) -> dict[str, Any]:
        """Return the arguments of the `patch` script."""
        levels = {step.id: step.level for step in self.steps}
        return {
            "request": uuid4().hex,
            "cause": self.cause,
            "version": self.version,
            "repairs": self.repairs or self.cause == "replan",
            "heeds": self.heeds,
            "template": self.template,
            "steps": [_control(step, levels.get(step.parent or "", 0)) for step in self.steps],
            "longest_first": [position + 1 for position in longest_first(self.steps)],
            "remove": [step_job(name) for name in self.remove],
            "dealt_with": [step_job(name) for name in self.dealt_with],
            "kept": [step_job(name) for name in self.kept],
            "max_steps": limits.STEPS,
        }

    def definitions(self) -> list[str]:
        """Return each step as the JSON to store."""
        return [dumps(step.to_stored()) for step in self.steps]


def _control(step: StoredStep, parent_level: int) -> dict[str, Any]:
    soft = dict.fromkeys(step.soft_depends_on)
    return {
        "job": step_job(step.id),
        "needs": [step_job(name) for name in dict.fromkeys(step.depends_on) if name not in soft],
        "soft_needs": [step_job(name) for name in soft if name not in step.joins],
        "joins": [step_job(name) for name in soft if name in step.joins] or None,
        "optional": step.optional or None,
        "fallback": (step.fallback is not None and step.for_each is None) or None,
        "queue": step.queue,
        "parent": step.parent and step_job(step.parent),
        "copied": step.author == "person" or step.level <= parent_level or None,
    }


def raise_if_refused(reply: Reply) -> None:
    """Raise the error that matches a refused change."""
    if reply.refused == "too_large":
        raise LimitExceeded(
            f"The plan would have {reply.detail:,.0f} steps; the limit is {limits.STEPS:,} steps."
        )
    if reply.refused == "stale":
        raise StalePlan("The plan moved on while the change was being made. Look at it again.")
    if reply.refused == "unplanned":
        raise Conflict("The goal has no plan to change yet.")
    if reply.refused:
        raise Conflict("The goal has ended, so its plan cannot change.")
