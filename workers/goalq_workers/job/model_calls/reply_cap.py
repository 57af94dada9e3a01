"""The cap on a reply's tokens, which `max_tokens` and `max_cost` need so that a call can be reserved."""

import math

from goalq.model.calls import USUAL_CAP, Quote
from goalq.store.records import GoalRecord

THINKING_CAP = 32_768
MOST_DOUBLINGS = 3
# A large cap is a large reservation, which would make the steps of a small budget wait for each other.
_CALLS_AT_ONCE = 8


def wanted_cap(goal: GoalRecord, quote: Quote, cut_offs: int) -> int:
    """Return the cap to ask the budget for. It doubles with each of the job's replies that was cut off."""
    fits_tokens = (goal.max_tokens or math.inf) >= _CALLS_AT_ONCE * THINKING_CAP
    fits_cost = _CALLS_AT_ONCE * THINKING_CAP * (quote.completion_price or 0) <= (goal.max_cost or math.inf)
    thinks = quote.thinks_long and (cut_offs > 0 or (fits_tokens and fits_cost))
    return (THINKING_CAP if thinks else USUAL_CAP) << min(cut_offs, MOST_DOUBLINGS)
