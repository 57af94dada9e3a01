"""Plans, steps and patches."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
)
from pydantic_core import PydanticCustomError

Strategy = Literal["auto", "react", "plan", "hierarchical", "progressive", "reflect", "tree"]
Author = Literal["person", "planner", "replanner"]


class Fallback(BaseModel):
    """The work that takes a step's place if it fails, with no model call."""

    model_config = ConfigDict(extra="forbid")

    task: str | None = None
    tool: str | None = None
    args: dict[str, Any] = Field(default_factory=dict)
    agent: str | None = None


ToolAccess = Literal["none", "read", "all"]
Count = Annotated[int, Field(strict=True, ge=1, le=1000)]


class StrategyOptions(BaseModel):
    """What a step leaves unset comes from its goal, and then from its strategy's own defaults."""

    model_config = ConfigDict(extra="forbid")

    depth: Count | None = None
    """Levels of a hierarchy, or thoughts on one path of a tree."""
    width: Count | None = None
    """The most steps that one planner call may write."""
    branches: Count | None = None
    beam: Count | None = None
    rounds: Count | None = None
    policy: Literal["beam", "lats"] | None = None
    exploration: float | None = Field(None, strict=True, ge=0, allow_inf_nan=False)
    """How much LATS favours branches that it has seldom tried."""
    proposer: str | None = Field(None, min_length=1)
    """A `read` tool that proposes thoughts in place of a model."""
    evaluator: str | None = Field(None, min_length=1)
    """A `read` tool that judges thoughts or drafts in place of a model."""
    look_after_each_step: bool | None = None

    def overlaid(self, other: "StrategyOptions | None") -> "StrategyOptions":
        return self.model_copy(update=other.model_dump(exclude_none=True)) if other else self


class Step(BaseModel):
    """One node of a plan: a `task` for a ReAct loop, or a `tool` or a `template` to run with `args`."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    id: str = Field(min_length=1, max_length=256)
    task: str | None = None
    tool: str | None = None
    template: str | None = None
    args: dict[str, Any] = Field(default_factory=dict)
    depends_on: list[str] = Field(default_factory=list)
    soft_depends_on: list[str] = Field(default_factory=list)
    agent: str | None = None
    expected_output: str | None = None
    output_schema: dict[str, Any] | None = None
    approval: bool = False
    optional: bool = False
    for_each: str | list[Any] | None = None
    """A reference to a list, or the list itself."""
    min_success: int | None = Field(None, ge=0)
    expand: bool = False
    strategy: Strategy | None = None
    strategy_options: StrategyOptions | None = None
    timeout_seconds: float | None = Field(None, gt=0)
    retries: int | None = Field(None, ge=0)
    estimated_seconds: float | None = Field(None, ge=0)
    verify: str | None = None
    """Who checks the result against `expected_output`: "model", or the name of a `read` tool."""
    assumes: str | None = None
    """What the rest of the plan takes for true. The step may report that it is not."""
    risk: str | None = None
    fallback: Fallback | None = None

    @field_validator("for_each", mode="wrap")
    @classmethod
    def _one_fault(cls, value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(value)
        except ValidationError:
            raise PydanticCustomError("for_each", "Input should be a list or a reference to one") from None

    def fallen_back(self) -> Self:
        """The step with its fallback as its work."""
        work = {
            **dict(self.fallback or Fallback()),
            "agent": (self.fallback and self.fallback.agent) or self.agent,
        }
        plain = {"fallback": None, "expand": False, "strategy": None, "template": None}
        return self.model_copy(update=work | plain)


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
    repairs: list[str] = Field(default_factory=list)
    """Fingerprints of the patches that led to this step, each after the one before had failed."""
    queue: str | None = None
    """Its agent's queue, which wins over the goal's."""
    level: int = 1
    """How many planner calls deep it is."""
    role: str = "step"
    """The role in which its task calls the model."""
    tool_access: ToolAccess = "all"
    """Work that may be thrown away can only `read`."""
    bound: dict[str, Any] = Field(default_factory=dict)
    """Data that its references can name besides results, such as its `item`."""
    vital: list[str] = Field(default_factory=list)
    """Optional dependencies that it cannot do without: it fails in turn, and so no replan is asked for."""


class Plan(BaseModel):
    model_config = ConfigDict(extra="forbid")

    goal: str | None = None
    steps: list[Step]


class Patch(BaseModel):
    """A new id is added, a known id is replaced, and a removed step becomes skipped."""

    model_config = ConfigDict(extra="forbid")

    steps: list[Step] = Field(default_factory=list)
    remove: list[str] = Field(default_factory=list)
