"""A goal as it is submitted."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from goalq.plan import Plan, Strategy, StrategyOptions
from goalq.settings import DEFAULT_QUEUE

Priority = Literal["low", "normal", "high"]

DEFAULT_TENANT = "default"


def _not_reserved(queue: str) -> str:
    # A queue is a key in Redis.
    if queue.startswith(("goalq:", "_kombu.")):
        raise ValueError("a queue's name cannot start with 'goalq:' or '_kombu.'")
    return queue


Queue = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_not_reserved)]


class Notify(BaseModel):
    """A task of the user's own Celery app that gets the goal when it ends or waits."""

    model_config = ConfigDict(extra="forbid")

    task: str = Field(min_length=1)
    queue: Queue = "celery"


class Budgets(BaseModel):
    """What a goal may spend. `retry` can raise each."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    max_replans: int = Field(3, ge=0, le=10**6)
    max_iterations: int = Field(15, ge=1, le=10**6)
    max_parallel: int | None = Field(None, ge=1, le=10**6)
    max_model_calls: int | None = Field(None, ge=0, le=10**12)
    max_tokens: int | None = Field(None, ge=0, le=10**12)
    max_cost: float | None = Field(None, ge=0, le=10**9)
    deadline_seconds: float | None = Field(None, gt=0, le=10**9)


class GoalSpec(Budgets):
    goal: str
    plan: Plan | None = None
    strategy: Strategy = "auto"
    strategy_options: StrategyOptions = Field(default_factory=StrategyOptions)
    context: Any = None
    follows: str | None = None
    metadata: dict[str, Any] = Field(default_factory=dict)
    tools: list[str] | None = None
    output_schema: dict[str, Any] | None = None
    webhook: str | None = None
    notify: Notify | None = None
    queue: Queue = DEFAULT_QUEUE
    priority: Priority = "normal"
    on_exhausted: Literal["fail", "ask"] = "fail"
    on_failure: Literal["finish", "stop"] = "finish"
    """Once the goal must fail: let the branches that can still run `finish`, or `stop` them."""
    approve_plan: bool = False
    """Wait for a person to approve or edit the plan before any step runs."""
    approval_seconds: float | None = Field(None, gt=0, le=10**9)
    verify: bool = False
    """Have a model check each task step that names no checker, against its task and `expected_output`."""
    revisable: bool = False
    """Let every task step ask for the plan to be revised."""
    experience: bool | None = None
    """Whether the goal draws on, and adds to, its tenant's experience. None: as the worker is set."""
    template: str | None = None
    params: dict[str, Any] = Field(default_factory=dict)
    step_retries: int = Field(0, ge=0, le=10**6)
    step_timeout_seconds: float | None = Field(None, gt=0, le=10**9)
