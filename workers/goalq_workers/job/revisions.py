"""A step's request that the plan be revised. It is a note in the step's transcript."""

from goalq.store.goals import queries
from goalq.store.records import step_job
from goalq.store.store import Store
from goalq.tools import context
from goalq.tools.tool import tool
from goalq.transcript import Noted
from goalq_planner.prompting.truncate import clip
from goalq_planner.repair.escalation import Revision
from goalq_workers.job.journal import Journal

NOTE = "revision"


@tool(effect="read")
def revise_plan(reason: str, disproves: bool = False) -> str:
    """Ask for later steps to be added or skipped. Set `disproves` if the plan's assumption is false."""
    context.revise_plan(reason, disproves)
    return "Noted. Now finish your own task."


def note(journal: Journal, reason: str, disproves: bool) -> None:
    """Record a step's request for a revision. Only its first request counts."""
    journal.remember(NOTE, lambda: {"reason": clip(reason, 2000), "disproves": disproves})


def reason(journal: Journal) -> str | None:
    """Return why the step asked for a revision, or None if it did not."""
    return str(journal.remember(NOTE, dict)["reason"]) if journal.remembers(NOTE) else None


def asked_by(store: Store, goal_id: str, step_id: str) -> Revision:
    """Read the revision that a step asked for."""
    entries = queries.transcript(store, goal_id, step_job(step_id))
    notes = [entry.value for entry in entries if isinstance(entry, Noted) and entry.name == NOTE]
    return Revision(step_id, **notes[-1])
