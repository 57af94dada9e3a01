"""What a tool spends by itself, such as on model calls of its own."""

from pydantic import ConfigDict, Field

from goalq.serialization.data_model import DataModel


class UsageReport(DataModel):
    """One call of `goalq.report_usage`, which describes the fields."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, protected_namespaces=())

    prompt_tokens: int = Field(0, ge=0, lt=10**12)
    completion_tokens: int = Field(0, ge=0, lt=10**12)
    cached_tokens: int = Field(0, ge=0, lt=10**12)
    model_calls: int = Field(0, ge=0, lt=10**12)
    model: str | None = None
    cost: float | None = Field(None, ge=0, lt=10**12)
    currency: str | None = Field(None, pattern=r"^\S{1,16}$")
