"""The `[http]` table of goalq.toml."""

from pydantic import BaseModel, ConfigDict, Field


class Options(BaseModel):
    """Each limit is for one tenant."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    requests_per_minute: int = Field(12_000, ge=1)
    max_open_goals: int = Field(10_000, ge=1)
    max_streams: int = Field(2_000, ge=1)
    """Event streams and long polls that are open at once."""
    keepalive_seconds: float = Field(15, gt=0)
    queues: tuple[str, ...] | None = None
    """The only queues that a goal may name."""
    notify_tasks: tuple[str, ...] | None = None
    """The only tasks that `notify` may name."""
    metrics_need_key: bool = False
