"""Named agents that a plan can assign steps to."""

from pydantic import BaseModel, ConfigDict, Field


class Agent(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str = Field(min_length=1)
    description: str = ""
    """What the planner reads when it assigns steps."""
    instructions: str = ""
    tools: tuple[str, ...] | None = None
    """The only tools that its steps may use; None means all."""
    model: str | None = None
    temperature: float | None = None
    queue: str | None = None
