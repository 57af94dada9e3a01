"""Plans, steps and patches. The docstrings of `Step`'s fields become docs/reference/fields.md."""

from enum import Flag, auto
from functools import cache
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticCustomError

from goalq.serialization.data_model import DataModel

Strategy = Literal["auto", "react", "plan", "hierarchical", "progressive", "reflect", "tree"]
StepKind = Literal["task", "tool", "template", "code"]
Author = Literal["person", "planner", "replanner"]

STEP_KINDS: tuple[StepKind, ...] = get_args(StepKind)
_NEWER = "newer_fields"


class Mark(Flag):
    """What a field of a step is for. Code that needs a list of fields asks `Step.fields` for these."""

    WORK = auto()
    """It says what is done."""
    WIRING = auto()
    """It places the step in the graph."""
    LIMIT = auto()
    """It limits or checks the work, or says what follows a failure."""
    PROSE = auto()
    """It describes the work."""
    REFERENCES = auto()
    """Its text may hold `${...}`."""


class Fallback(DataModel):
    """The work that replaces a failed step, without asking the replanner."""

    model_config = ConfigDict(extra="forbid")

    task: str | None = None
    tool: str | None = None
    args: dict[str, Any] = Field(default_factory=dict)
    agent: str | None = None


ToolAccess = Literal["none", "read", "all"]
Count = Annotated[int, Field(strict=True, ge=1, le=1000)]


class StrategyOptions(DataModel):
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


class Step(DataModel):
    """One node of a plan: a `task` for a ReAct loop, or a `tool`, `template` or `code` run with `args`."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    id: Annotated[str, Mark.WIRING] = Field(min_length=1, max_length=256)
    """Up to 256 characters, in any language."""
    task: Annotated[str | None, Mark.WORK | Mark.REFERENCES] = None
    """Work for a ReAct loop, which sees the goal, the plan's progress and its dependencies' results."""
    tool: Annotated[str | None, Mark.WORK] = None
    """A tool to call once, with no model call."""
    template: Annotated[str | None, Mark.WORK] = None
    """A template to run."""
    code: Annotated[str | None, Mark.WORK] = None
    """Python to run in a sandbox, with no model call. Its last expression is its result."""
    args: Annotated[dict[str, Any], Mark.WORK | Mark.REFERENCES] = Field(default_factory=dict)
    """The tool's arguments, the template's parameters or the code's variables."""
    depends_on: Annotated[list[str], Mark.WIRING] = Field(default_factory=list)
    """An id, or a list of ids, that must complete first."""
    soft_depends_on: Annotated[list[str], Mark.WIRING] = Field(default_factory=list)
    """Ids that must end first, but may fail. An id in both lists is soft."""
    agent: Annotated[str | None, Mark.WORK] = None
    """The agent whose instructions, tools, model and queue the step uses."""
    tools: Annotated[list[str] | None, Mark.LIMIT] = None
    """The only tools that a task, template or code may call. Unset: all that are allowed; for code none."""
    serves: Annotated[str | None, Mark.PROSE | Mark.REFERENCES] = None
    """The goal's asks that it provides, one to a line. If any step has this, a model writes the answer."""
    expected_output: Annotated[str | None, Mark.PROSE | Mark.REFERENCES] = None
    """Tells the model, in prose, what result is wanted."""
    output_schema: Annotated[dict[str, Any] | None, Mark.LIMIT] = None
    """A JSON schema that the result must fit."""
    approval: Annotated[bool, Mark.LIMIT] = False
    """A person approves the step before it runs."""
    optional: Annotated[bool, Mark.LIMIT] = False
    """If the step fails, its dependants still run and the goal is marked `partial`."""
    when: Annotated[str | None, Mark.WORK | Mark.REFERENCES] = None
    """A condition on references. If it is false, the step and those that depend on it are skipped."""
    for_each: Annotated[str | list[Any] | None, Mark.WORK | Mark.REFERENCES] = None
    """A list, or a reference to one. The step runs once for each item."""
    min_success: Annotated[int | None, Mark.LIMIT] = Field(None, ge=0)
    """How many items of `for_each` must succeed. Unset: all."""
    expand: Annotated[bool, Mark.WORK] = False
    """Plan this task into child steps when it becomes ready."""
    strategy: Annotated[Strategy | None, Mark.WORK] = None
    """How the task is worked on."""
    strategy_options: Annotated[StrategyOptions | None, Mark.LIMIT] = None
    """Options for the strategy. Each wins over the goal's."""
    timeout_seconds: Annotated[float | None, Mark.LIMIT] = Field(None, gt=0)
    """The time for one attempt. Waits do not count."""
    retries: Annotated[int | None, Mark.LIMIT] = Field(None, ge=0)
    """Attempts after the first."""
    estimated_seconds: Annotated[float | None, Mark.PROSE] = Field(None, ge=0)
    """The expected duration, for the critical path."""
    verify: Annotated[str | None, Mark.LIMIT] = None
    """What checks the result: `model`, or the name of a `read` tool."""
    assumes: Annotated[str | None, Mark.PROSE | Mark.REFERENCES] = None
    """What the plan assumes. The step may report that it is false."""
    risk: Annotated[str | None, Mark.PROSE | Mark.REFERENCES] = None
    """What may go wrong, in prose, for people and the replanner."""
    fallback: Annotated[Fallback | None, Mark.LIMIT | Mark.REFERENCES] = None
    """A `task`, or a `tool` and `args`, that replaces the step if it fails."""

    @field_validator("for_each", mode="wrap")
    @classmethod
    def _one_error(cls, value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(value)
        except ValidationError:
            raise PydanticCustomError("for_each", "Input should be a list or a reference to one") from None

    @staticmethod
    @cache
    def fields(marks: Mark) -> frozenset[str]:
        """Return the names of the fields that have any of these marks."""
        return frozenset(
            name
            for name, field in Step.model_fields.items()
            if any(isinstance(mark, Mark) and mark & marks for mark in field.metadata)
        )

    def written(self, marks: Mark) -> dict[str, Any]:
        """Return the fields with any of these marks, as JSON, without those that have their default."""
        return self.model_dump(include=set(self.fields(marks)), exclude_defaults=True)

    def same_work(self, other: "Step") -> bool:
        """Whether both steps do the same, whatever their ids, dependencies, limits and descriptions."""
        return all(getattr(self, name) == getattr(other, name) for name in self.fields(Mark.WORK))

    @property
    def kind(self) -> StepKind:
        """Which of the fields that name a kind of work it has. A valid step has exactly one."""
        return next((kind for kind in STEP_KINDS if getattr(self, kind) is not None), "task")

    @property
    def action(self) -> tuple[StepKind, str | None]:
        """Its kind, with its task or code, or the name of what it runs."""
        return self.kind, getattr(self, self.kind)

    @property
    def is_open_ended(self) -> bool:
        """Whether it can call tools that it does not name, unless its `tools` limit it."""
        return bool(self.task or self.template or (self.fallback and self.fallback.task))

    @property
    def asks(self) -> list[str]:
        """The asks that it serves."""
        return (self.serves or "").splitlines()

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
        plain = dict.fromkeys([*STEP_KINDS, "fallback", "strategy"]) | {"expand": False}
        return self.model_copy(update=plain | work | {"tools": self.tools if work["task"] else None})


class CheckedStep(Step):
    """A model's step, once the doubts about it have been put to that model."""

    doubted: list[str] = Field(default_factory=list)
    """The arguments whose doubt was dismissed or never answered."""


class StoredStep(CheckedStep):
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
    joins: list[str] = Field(default_factory=list)
    """Soft dependencies that may be skipped, but not fail: the branches that a model's step follows."""

    @model_validator(mode="before")
    @classmethod
    def _from_stored(cls, data: Any) -> Any:
        """Format 2 kept a planner's `tools` and `serves` inside `state`."""
        if isinstance(data, dict) and _NEWER in data.get("state", ()):
            state = dict(data["state"])
            return {**data, **state.pop(_NEWER), "state": state}
        return data

    @property
    def required(self) -> list[str]:
        """The dependencies whose failure it waits out, unless they are optional."""
        return [*self.depends_on, *(name for name in self.soft_depends_on if name in self.joins)]

    def to_stored(self) -> dict[str, Any]:
        """Return the step as the store holds it."""
        return self.model_dump(exclude_defaults=True)


class Plan(DataModel):
    """A graph of steps, and optionally the goal that they serve."""

    model_config = ConfigDict(extra="forbid")

    goal: str | None = None
    steps: list[Step]


class Patch(DataModel):
    """A change to a plan: a new id is added, a known id is replaced, and a removed step becomes skipped."""

    model_config = ConfigDict(extra="forbid")

    steps: list[Step] = Field(default_factory=list)
    remove: list[str] = Field(default_factory=list)
