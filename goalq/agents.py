"""Named agents that a plan can assign steps to."""

from pydantic import ConfigDict, Field

from goalq.serialization.data_model import DataModel


class Agent(DataModel):
    """A named set of instructions, tools, model and queue for steps.

    Define one in a tools module, or as an `[agents.name]` table in goalq.toml.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str = Field(min_length=1)
    description: str = ""
    """What the planner reads when it assigns steps."""
    instructions: str = ""
    tools: tuple[str, ...] | None = None
    """The only tools that its steps may use; None means all."""
    model: str | None = Field(None, min_length=1)
    temperature: float | None = Field(None, ge=0, allow_inf_nan=False)
    queue: str | None = Field(None, min_length=1, max_length=200)
