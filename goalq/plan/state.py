"""The state of a plan part-way through its run."""

from typing import Literal

from pydantic import Field

from goalq.plan.models import StoredStep
from goalq.serialization.data_model import DataModel

StepStatus = Literal["pending", "in_progress", "blocked", "completed", "failed", "skipped"]


class PlanState(DataModel):
    """A plan part-way through its run: what a patch is made from and checked against."""

    version: int
    steps: dict[str, StoredStep]
    statuses: dict[str, StepStatus]
    errors: dict[str, str] = Field(default_factory=dict)
    error_codes: dict[str, str] = Field(default_factory=dict)
    not_taken: list[str] = Field(default_factory=list)
    """The skipped steps that a false condition ruled out. The other skipped steps were removed by a patch."""
    missing: dict[str, list[str]] = Field(default_factory=dict)
    """What completed steps left out of their results."""
    failures: list[str] = Field(default_factory=list)
    """The failed steps that no patch has dealt with yet."""
    revisions: list[str] = Field(default_factory=list)
    """The completed steps that asked for the plan to be revised, and hold their dependants until it is."""
    writing: list[str] = Field(default_factory=list)
    """The steps with a write under way. They are `in_progress`, even while they wait."""
    repaired: list[str] = Field(default_factory=list)
    """The steps that repairs wrote, and their children."""
    replaced: dict[str, StoredStep] = Field(default_factory=dict)
    """The steps that repairs replaced or removed, as they were before."""
    exposed: list[str] = Field(default_factory=list)
    """The steps that a model wrote after reading untrusted text."""
    signalled: list[str] = Field(default_factory=list)
    """The steps that have waited for a signal."""

    def live_steps(self) -> dict[str, StoredStep]:
        """The steps that no patch has removed."""
        removed = {name for name, status in self.statuses.items() if status == "skipped"} - {*self.not_taken}
        return {name: step for name, step in self.steps.items() if name not in removed}
