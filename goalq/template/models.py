"""Templates: plans with parameters, which their steps name as `${params.name}`."""

from typing import Annotated, Any

from pydantic import ConfigDict, Field

from goalq.plan import Step
from goalq.serialization.data_model import DataModel

PARAMS = "params"
RULES = ("instructions", "tools")
"""The fields that a template gives to its goal."""

VALUE = "goalq.value"
"""The one built-in template. Its result is its argument `value`."""


class Template(DataModel):
    """A plan with parameters."""

    model_config = ConfigDict(extra="forbid")

    name: str
    description: str | None = None
    goal: str | None = None
    matches: list[Annotated[str, Field(max_length=1000)]] = Field(default_factory=list, max_length=50)
    """Wordings, such as `Refund order ${params.order}`. A goal whose whole text fits one runs this."""
    params: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """A JSON schema for each parameter. One without a `default` is required."""
    instructions: str | None = Field(None, max_length=100_000)
    tools: list[str] | None = None
    steps: list[Step]

    @property
    def rules(self) -> dict[str, Any]:
        """Its `instructions` and `tools`, for a goal that gives none."""
        return self.model_dump(include=set(RULES), exclude_none=True)

    def as_data(self) -> dict[str, Any]:
        """Return the data that the template's file would hold."""
        written = self.model_dump(mode="json", exclude_defaults=True)
        steps = written.pop("steps")
        # Even when empty, `params` is what tells a template from a plan.
        return written | {PARAMS: written.get(PARAMS, {}), "steps": steps}


def value_step(step_id: str, value: Any) -> Step:
    """Build a step whose result is `value`."""
    return Step(id=step_id, template=VALUE, args={"value": value})
