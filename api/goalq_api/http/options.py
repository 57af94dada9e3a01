"""The `[http]` table of goalq.toml."""

from pydantic import BaseModel, ConfigDict, Field

from goalq_api.http.auth import ListedKey

ANY = "*"


class Options(BaseModel):
    """Limits and permissions of the HTTP API. Each limit is for one tenant."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    requests_per_minute: int = Field(12_000, ge=1)
    """For each API process. A minute's requests may come at once."""
    max_open_goals: int = Field(10_000, ge=1)
    """Unfinished goals, across all processes."""
    max_streams: int = Field(2_000, ge=1)
    """Open event streams and long polls, for each API process."""
    keepalive_seconds: float = Field(15, gt=0)
    """The longest silence on a stream."""
    queues: tuple[str, ...] | None = None
    """The only queues that a goal may name, or `*`. Unset: with keys the default queue, and else any."""
    notify_tasks: tuple[str, ...] | None = None
    """The only tasks that `notify` may name, or `*`. Unset: with keys none, and else any."""
    metrics_need_key: bool = True
    """Whether `/metrics` needs a key that can `read`, on a server that has keys."""
    keys: tuple[ListedKey, ...] = ()
    """[Keys with rights and roles](../how-to/http.md#keys-and-tenants)."""
