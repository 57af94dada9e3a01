"""Plans, steps and patches."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Strategy = Literal["auto", "react", "plan", "hierarchical", "progressive", "reflect", "tree"]
Author = Literal["person", "planner", "replanner"]


class Step(BaseModel):
    """One node of a plan: a `task` for a ReAct loop, or a `tool` to call with `args`."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    id: str = Field(min_length=1, max_length=256)
    task: str | None = None
    tool: str | None = None
    args: dict[str, Any] = Field(default_factory=dict)
    depends_on: list[str] = Field(default_factory=list)
    soft_depends_on: list[str] = Field(default_factory=list)
    agent: str | None = None
    expected_output: str | None = None
    output_schema: dict[str, Any] | None = None
    approval: bool = False
    optional: bool = False
    for_each: str | None = None
    min_success: int | None = Field(None, ge=0)
    expand: bool = False
    strategy: Strategy | None = None
    timeout_seconds: float | None = Field(None, gt=0)
    retries: int | None = Field(None, ge=0)
    estimated_seconds: float | None = Field(None, ge=0)


class StoredStep(Step):
    """A step as a goal holds it. Its dependencies include those that its references imply."""

    id: str
    author: Author = "person"
    parent: str | None = None
    """The step that this one is a part of."""
    state: dict[str, Any] = Field(default_factory=dict)
    """What a strategy keeps between the turns of this step."""
    original: "StoredStep | None" = None
    """The step as it was before it rewrote itself to wait for its parts. A redo starts from this."""
    guarded: list[str] = Field(default_factory=list)
    """Tools that this step may call only with approval, so that a replan cannot go round one."""
    queue: str | None = None
    """Its agent's queue, which wins over the goal's."""


class Plan(BaseModel):
    model_config = ConfigDict(extra="forbid")

    goal: str | None = None
    steps: list[Step]


class Patch(BaseModel):
    """A new id is added, a known id is replaced, and a removed step becomes skipped."""

    model_config = ConfigDict(extra="forbid")

    steps: list[Step] = Field(default_factory=list)
    remove: list[str] = Field(default_factory=list)
