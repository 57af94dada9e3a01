"""Plans, steps and patches. The docstrings of `Step`'s fields become docs/reference/fields.md."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticCustomError

Strategy = Literal["auto", "react", "plan", "hierarchical", "progressive", "reflect", "tree"]
Author = Literal["person", "planner", "replanner"]

_NEWER = "newer_fields"


class Fallback(BaseModel):
    """The work that replaces a failed step, without asking the replanner."""

    model_config = ConfigDict(extra="forbid")

    task: str | None = None
    tool: str | None = None
    args: dict[str, Any] = Field(default_factory=dict)
    agent: str | None = None


ToolAccess = Literal["none", "read", "all"]
Count = Annotated[int, Field(strict=True, ge=1, le=1000)]


class StrategyOptions(BaseModel):
    """Options for a strategy. Those that a step leaves unset come from its goal, then from the strategy."""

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
        """Return a copy in which the options set in `other` win."""
        return self.model_copy(update=other.model_dump(exclude_none=True)) if other else self


class Step(BaseModel):
    """One node of a plan: a `task` for a ReAct loop, or a `tool` or a `template` to run with `args`."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    id: str = Field(min_length=1, max_length=256)
    """Up to 256 characters, in any language."""
    task: str | None = None
    """Work for a ReAct loop, which sees the goal, the plan's progress and its dependencies' results."""
    tool: str | None = None
    """A tool to call once, with no model call."""
    template: str | None = None
    """A template to run."""
    args: dict[str, Any] = Field(default_factory=dict)
    """The tool's arguments, or the template's parameters."""
    depends_on: list[str] = Field(default_factory=list)
    """An id, or a list of ids, that must complete first."""
    soft_depends_on: list[str] = Field(default_factory=list)
    """Ids that must end first, but may fail. An id in both lists is soft."""
    agent: str | None = None
    """The agent whose instructions, tools, model and queue the step uses."""
    tools: list[str] | None = None
    """The only tools that a task is shown and may call. Unset: all that its goal and agent allow."""
    serves: str | None = None
    """What it provides of all that the goal asks for. If any step has this, a model writes the answer."""
    expected_output: str | None = None
    """Tells the model, in prose, what result is wanted."""
    output_schema: dict[str, Any] | None = None
    """A JSON schema that the result must fit."""
    approval: bool = False
    """A person approves the step before it runs."""
    optional: bool = False
    """If the step fails, its dependants still run and the goal is marked `partial`."""
    when: str | None = None
    """A condition on references. If it is false, the step and those that depend on it are skipped."""
    for_each: str | list[Any] | None = None
    """A list, or a reference to one. The step runs once for each item."""
    min_success: int | None = Field(None, ge=0)
    """How many items of `for_each` must succeed. Unset: all."""
    expand: bool = False
    """Plan this task into child steps when it becomes ready."""
    strategy: Strategy | None = None
    """How the task is worked on."""
    strategy_options: StrategyOptions | None = None
    """Options for the strategy. Each wins over the goal's."""
    timeout_seconds: float | None = Field(None, gt=0)
    """The time for one attempt. Waits do not count."""
    retries: int | None = Field(None, ge=0)
    """Attempts after the first."""
    estimated_seconds: float | None = Field(None, ge=0)
    """The expected duration, for the critical path."""
    verify: str | None = None
    """What checks the result: `model`, or the name of a `read` tool."""
    assumes: str | None = None
    """What the plan assumes. The step may report that it is false."""
    risk: str | None = None
    """What may go wrong, in prose, for people and the replanner."""
    fallback: Fallback | None = None
    """A `task`, or a `tool` and `args`, that replaces the step if it fails."""

    @field_validator("for_each", mode="wrap")
    @classmethod
    def _one_error(cls, value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(value)
        except ValidationError:
            raise PydanticCustomError("for_each", "Input should be a list or a reference to one") from None

    @property
    def dependencies(self) -> list[str]:
        """The ids of its hard and its soft dependencies."""
        return [*self.depends_on, *self.soft_depends_on]

    def fallen_back(self) -> Self:
        """Return a copy of the step that does its fallback's work."""
        work = {
            **dict(self.fallback or Fallback()),
            "agent": (self.fallback and self.fallback.agent) or self.agent,
        }
        plain = {"fallback": None, "expand": False, "strategy": None, "template": None}
        return self.model_copy(update=work | plain | {"tools": self.tools if work["task"] else None})


class StoredStep(Step):
    """A step as a goal holds it. Its dependencies include those that its references imply."""

    id: str
    author: Author = "person"
    parent: str | None = None
    """The step that created this one as its child."""
    state: dict[str, Any] = Field(default_factory=dict)
    """What a strategy keeps between this step's rounds."""
    original: "StoredStep | None" = None
    """The step before it was rewritten to wait for its children. A redo starts from this."""
    guarded: list[str] = Field(default_factory=list)
    """Tools that this step may call only with approval, so that a replan cannot bypass one."""
    repairs: list[str] = Field(default_factory=list)
    """Fingerprints of the patches that led to this step, each after the one before had failed."""
    queue: str | None = None
    """Its agent's queue, which wins over the goal's."""
    level: int = 1
    """How many planner calls deep it is."""
    role: str = "step"
    """The role in which its task calls the model."""
    tool_access: ToolAccess = "all"
    """Which tools it may call. Work that may be discarded gets `read` tools only."""
    bound: dict[str, Any] = Field(default_factory=dict)
    """Data that its references can name besides results, such as its `item`."""
    vital: list[str] = Field(default_factory=list)
    """Optional dependencies that it needs. If one fails, this step fails too, with no replan."""

    @model_validator(mode="before")
    @classmethod
    def _from_stored(cls, data: Any) -> Any:
        if isinstance(data, dict) and _NEWER in data.get("state", ()):
            state = dict(data["state"])
            return {**data, **state.pop(_NEWER), "state": state}
        return data

    def to_stored(self) -> dict[str, Any]:
        """Return the step as the store holds it.

        Workers of goalq 0.1 refuse a field that they do not know. A planner writes `tools` and `serves`
        unasked, even during a rolling upgrade, so those go inside `state`, where such workers ignore them.
        """
        data = self.model_dump(exclude_defaults=True, exclude={"original"})
        if self.author != "person" and (newer := {n: data.pop(n) for n in ("tools", "serves") if n in data}):
            data["state"] = {**data.get("state", {}), _NEWER: newer}
        return data | ({"original": self.original.to_stored()} if self.original else {})


class Plan(BaseModel):
    """A graph of steps, and optionally the goal that they serve."""

    model_config = ConfigDict(extra="forbid")

    goal: str | None = None
    steps: list[Step]


class Patch(BaseModel):
    """A change to a plan: a new id is added, a known id is replaced, and a removed step becomes skipped."""

    model_config = ConfigDict(extra="forbid")

    steps: list[Step] = Field(default_factory=list)
    remove: list[str] = Field(default_factory=list)
