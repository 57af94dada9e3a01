"""The rule that a call which was made or rejected before is made again only with approval."""

from goalq.serialization.timestamps import iso_time
from goalq.store.goals.ledger import LedgerEntry
from goalq.tools.policy import Verdict, ask
from goalq_workers.job.tool_calls.call_arguments import UNKNOWN_SIGNATURE
from goalq_workers.job.tool_calls.call_record import may_be_same_call
from goalq_workers.job.tool_calls.gate.proposal import Proposal

_OUTCOMES = {
    "returned": "",
    "raised": ", and it raised an error",
    "unknown": ", and its outcome is not known",
}


def repeat(proposal: Proposal) -> Verdict | None:
    """Ask if this goal, or another of its conversation, has made the same call or was refused it."""
    for entry in reversed(proposal.ledger) if proposal.compares else ():
        counts = entry.binds and (proposal.repeats != "own" or entry.step == proposal.step.id)
        if counts and (entry.key == proposal.intent.key or _is_same(proposal, entry)):
            return _ask(entry, "")
    # A follow-up has other idempotency keys, so an idempotent write would happen twice too.
    for goal, entry in reversed(proposal.other_ledgers) if proposal.writes else ():
        if (entry.stands or entry.binds) and _is_same(proposal, entry):
            which = "earlier" if goal.rank < proposal.goal.rank else "later"
            return _ask(entry, f" of the {which} goal {goal.id}")
    return None


def _is_same(proposal: Proposal, entry: LedgerEntry) -> bool:
    intent = proposal.intent
    if entry.tool != intent.tool:
        return False
    if entry.signature == intent.signature != UNKNOWN_SIGNATURE:
        return entry.args == intent.args
    written = {name: value for name, value in intent.args.items() if name in proposal.written}
    return may_be_same_call(entry.args, written)


def _ask(entry: LedgerEntry, where: str) -> Verdict:
    step, when = f"{entry.step!r}{where}", f" at {iso_time(entry.started_at)}" if entry.started_at else ""
    if entry.outcome == "rejected":
        return ask(f"This call was rejected by {entry.rejected_by or 'a person'}{when}, in step {step}.")
    outcome = _OUTCOMES.get(entry.outcome, "")
    return ask(f"Step {step} has already made this call{when}{outcome}. Approving makes it again.")
