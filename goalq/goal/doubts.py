"""A doubt: something in a model's plan or call that may be a mistake, and what became of it."""

from typing import Literal

from goalq.serialization.data_model import DataModel

DOUBT = "doubt"
"""The role in which doubts go to the planner's model."""
UNSCRIPTED = '{"goalq": "unscripted"}'
"""The reply of a scripted model or a replay that has none for that role. It does not count as a call."""

DoubtKind = Literal["ask", "placeholder", "value", "join", "repeat", "reference", "key"]
DoubtOutcome = Literal["corrected", "dismissed", "declined", "unanswered"]


class Doubt(DataModel):
    """Something in a model's plan or call that could run, but may be a mistake."""

    kind: DoubtKind
    step: str | None = None
    """The step that it is about, or the one whose model wrote the call or the subplan."""
    argument: str | None = None
    ask: str | None = None
    """The ask that had no step."""
    message: str
    outcome: DoubtOutcome = "unanswered"
    """The model changed what it wrote, stood by it, or replied `needs` or `cannot`; or it gave no reply."""
