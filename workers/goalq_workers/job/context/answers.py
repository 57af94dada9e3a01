"""The user's answers to the planner's questions, which every later prompt shows after the goal."""

from contextlib import suppress

from goalq.errors import NotFound
from goalq.serialization.json_codec import as_text
from goalq.store.goals import queries
from goalq.store.records import PLAN, REPLAN
from goalq.store.store import Store
from goalq.transcript import Decided

QUESTION = "needs-"


def answers_to_planner(store: Store, goal_id: str, reader: str) -> list[str]:
    """Read each question that the goal's planner or replanner asked, with its answer.

    The job `reader` gets none of its own: it adds each as it comes to that question again.
    """
    decided: list[Decided] = []
    for job in (job for job in (PLAN, REPLAN) if job != reader):
        with suppress(NotFound):
            decided += (e for e in queries.transcript(store, goal_id, job) if isinstance(e, Decided))
    return [as_told(entry) for entry in decided if entry.call.startswith(QUESTION) and entry.has_result]


def as_told(answer: Decided) -> str:
    """Put a question and its answer on one line."""
    return f'Asked "{(answer.shown or {}).get("question", "")}", the user answered: {as_text(answer.result)}'
