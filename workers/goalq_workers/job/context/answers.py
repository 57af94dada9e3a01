"""The user's answers to the planner's questions, which every later prompt shows after the goal."""

from goalq.serialization.json_codec import as_text
from goalq.store.goals import queries
from goalq.store.records import PLAN
from goalq.store.store import Store
from goalq.transcript import Decided

QUESTION = "needs-"


def answers_to_planner(store: Store, goal_id: str) -> list[str]:
    """Read each question that the goal's planner asked, with its answer."""
    decided = (entry for entry in queries.transcript(store, goal_id, PLAN) if isinstance(entry, Decided))
    return [as_told(entry) for entry in decided if entry.call.startswith(QUESTION) and entry.has_result]


def as_told(answer: Decided) -> str:
    """Put a question and its answer on one line."""
    return f'Asked "{(answer.shown or {}).get("question", "")}", the user answered: {as_text(answer.result)}'
