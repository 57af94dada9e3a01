"""What a goal did to the world."""

from typing import Any, Literal

from goalq.serialization.data_model import DataModel
from goalq.serialization.timestamps import Moment

EffectOutcome = Literal["unknown", "returned", "raised", "refused", "rejected"]


class SideEffect(DataModel):
    """A call of a tool that is not `read`, or any call that was rejected."""

    tool: str
    args: dict[str, Any]
    step: str
    outcome: EffectOutcome
    """It is `unknown` while the call is under way, and `refused` if the tool said that nothing happened."""
    effect: str = "unsafe"
    """The tool's `effect` when the call was made."""
    call: str | None = None
    """Names the call in its step's transcript."""
    error: str | None = None
    started_at: Moment | None = None
    """When it last started, or else when it was rejected."""
    rejected_by: str | None = None
    undoable: bool = False
    """Whether the tool had an `undo` when the call was made."""
    undone: bool = False

    @property
    def stands(self) -> bool:
        """Whether the call may have had an effect that has not been undone."""
        return self.outcome not in ("refused", "rejected") and not self.undone

    @property
    def can_be_undone(self) -> bool:
        """Whether an undo would reverse the call. One whose outcome is unknown is left to a person."""
        return self.undoable and self.outcome == "returned" and not self.undone

    @property
    def failed(self) -> bool:
        """Whether the tool ran, and raised or refused."""
        return self.outcome in ("raised", "refused")
