"""The keywords of `submit`, for editors and type checkers. `python -m docs.generate` writes them."""

from typing import Any, Literal, TypedDict


class GoalFields(TypedDict, total=False):
    """The fields of `GoalSpec`, which describes each. One that takes a model also takes its JSON form."""

    # generated: goal keywords

    max_replans: int | None
    max_iterations: int | None
    max_parallel: int | None
    max_model_calls: int | None
    max_tokens: int | None
    max_cost: float | None
    deadline_seconds: float | None
    plan: Any
    strategy: Literal["auto", "react", "plan", "hierarchical", "progressive", "reflect", "tree"] | None
    strategy_options: Any
    context: Any
    untrusted_input: str | None
    instructions: str | None
    model: str | None
    files: Any
    read_options: Any
    follows: str | None
    metadata: dict[str, Any] | None
    secrets: dict[str, str] | None
    tools: list[str] | str | None
    output_schema: dict[str, Any] | type | None
    expect: Any
    webhook: str | None
    notify: Any
    queue: str | None
    priority: Literal["low", "normal", "high"] | None
    on_exhausted: Literal["fail", "ask"] | None
    on_failure: Literal["finish", "stop"] | None
    undo: Literal["auto", "ask", "never"] | None
    concurrency_key: str | None
    on_busy: Literal["wait", "skip", "replace"] | None
    approve_plan: bool | None
    approval_seconds: float | None
    verify: bool | None
    revisable: bool | None
    experience: bool | None
    template: str | None
    params: dict[str, Any] | None
    keep_seconds: float | None
    step_retries: int | None
    step_timeout_seconds: float | None

    # end
