"""The `[webhooks]` table of goalq.toml."""

from typing import Annotated

from pydantic import ConfigDict, Field

from goalq.serialization.data_model import DataModel

HOUR = 3600


class WebhookOptions(DataModel):
    """The timeout of a webhook, and the waits between tries."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    timeout_seconds: float = Field(15, gt=0, le=HOUR)
    retry_seconds: tuple[Annotated[float, Field(gt=0, le=10**7)], ...] = (
        *(1, 2, 5, 15, 30, 60, 300, 900),
        *(hours * HOUR for hours in (1, 2, 5, 10, 24)),
    )
