"""What an erasure reports, and what is kept of it."""

from typing import Literal

from pydantic import Field

from goalq.serialization.data_model import DataModel
from goalq.serialization.timestamps import Moment

Criterion = Literal["id", "metadata", "ended_before", "conversation"]


class Erased(DataModel):
    """What a request erased, or what it would erase in a dry run."""

    goals: list[str] = Field(default_factory=list)
    """The goals' ids."""
    cancelled: int = 0
    """How many of them had not ended, and were cancelled first."""
    lessons: int = 0
    """How many entries of the tenant's experience came from these goals, or from expired ones that match."""
    followers: list[str] = Field(default_factory=list)
    """Later goals of their conversations, which stay. They lose their recorded prompts, which quote these."""
    signals: list[str] = Field(default_factory=list)
    """Signals that these goals read, and that stay because other goals may wait for them."""
    usage_days: int = 0
    """On how many days the metadata's value had totals of usage. They stay, without its name."""
    dry_run: bool = False


class Erasure(DataModel):
    """An entry in a tenant's log of erasures. It holds nothing of the goals, not even the filter's values."""

    by: str
    """The person's name, the API key's name, or both as `person (key)`."""
    at: Moment
    goals: int
    selected_by: list[Criterion]
    id_sha256: str | None = None
    """For an erasure by id, the id's SHA-256, which lets whoever has the id find this entry."""
