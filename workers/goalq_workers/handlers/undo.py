"""Undoing a goal's writes, newest first. It calls no model, and the ledger says how far it has come."""

from collections.abc import Sequence
from itertools import count

from goalq.errors import JobFailed
from goalq.goal import SideEffect
from goalq.serialization.json_codec import dumps
from goalq.store.goals import ledger
from goalq.store.goals.ledger import LedgerEntry
from goalq.tools.toolbox import Toolbox
from goalq.tools.undo import RESULT
from goalq.transcript import Called, Returned
from goalq_planner.prompting.truncate import label, listing
from goalq_workers.job import routing
from goalq_workers.job.interrupts import Delay, NeedsDecision
from goalq_workers.job.job import Job
from goalq_workers.job.tool_calls.tool_call import ToolCallRequest, call_tool, refuse
from goalq_workers.tools.undo_tool import undo_name, undo_tool

_LISTED_CHARACTERS = 3000


def run(job: Job) -> None:
    """Undo what can be undone. It stops early only if a person says so."""
    standing = ledger.read(job.store, job.goal.id).standing()
    agreed = job.record.agreed
    for entry in [entry for entry in reversed(standing) if entry.can_be_undone]:
        if not agreed and (cause := _cause_to_ask(job, entry, standing)):
            if not _person_agrees(job, cause, standing):
                return
            agreed = True
        if not _undo(job, entry, standing):
            return
        job.lease.undone(entry, agreed=agreed)
        standing.pop(next(place for place in reversed(range(len(standing))) if standing[place] is entry))


def _cause_to_ask(job: Job, entry: LedgerEntry, standing: Sequence[LedgerEntry]) -> str | None:
    if (later := standing[-1]) is not entry:
        problem = "cannot be undone" if later.outcome == "returned" else "has an unknown outcome"
        return f"The call {_described(later)} came after the writes that can be undone, and {problem}."
    if job.goal.undo_requested:
        return None
    if job.goal.error_code == "budget_exhausted":
        return "The goal has spent its budget. Retry it with a larger one to go on instead."
    return "The goal's `undo` is `ask`." if job.spec.undo == "ask" else None


def _person_agrees(job: Job, cause: str, standing: Sequence[LedgerEntry]) -> bool:
    if decision := job.journal.decision("undo"):
        return decision.verdict == "approve"
    undone = [entry for entry in reversed(standing) if entry.can_be_undone]
    staying = [entry for entry in standing if not entry.can_be_undone]
    reason = f"{cause} Approving undoes: {_listed(undone)}."
    raise NeedsDecision(
        "undo", "undo", reason + (f" These would stand: {_listed(staying)}." if staying else "")
    )


def _undo(job: Job, entry: LedgerEntry, standing: Sequence[LedgerEntry]) -> bool:
    """Try until the write is undone, asking a person after each failure. False if they leave it."""
    for attempt in count(1):
        call = f"undo-{entry.number}-{attempt}"
        try:
            end = _call(job, entry, call)
        except NeedsDecision as unknown:
            unknown.reason = f"It undoes {_described(entry)}. {unknown.reason} {_still(standing)}"
            raise
        if end.error is None or end.error_code == "rejected":
            return end.error is None
        decision = job.journal.decision(f"{call}-failed")
        if decision is None:
            reason = f"The undo of {_described(entry)} failed: {label(end.error, 1000).rstrip('.')}."
            raise NeedsDecision("undo_failed", f"{call}-failed", f"{reason} {_still(standing)}")
        if decision.verdict == "reject" or decision.has_result:
            break
    return decision is not None and decision.has_result


def _call(job: Job, entry: LedgerEntry, call: str) -> Returned:
    history = job.journal.history(call)
    if history and isinstance(last := history[-1], Returned) and not last.retry:
        return last
    if entry.queue != job.record.queue:
        job.lease.undo_on(entry.queue)
        raise Delay(0, "It moves to the queue on which the write was made.")
    routing.require(job, {routing.Need("undo", entry.tool)}, routing.timeout(job))
    tool = job.runtime.toolbox.tools.get(entry.tool)
    undo = tool.undo if tool else None
    runs = undo_tool(tool, undo, entry.args) if tool and undo else None
    toolbox = Toolbox.of(runs) if runs else Toolbox()
    if started := next((each for each in history if isinstance(each, Called)), None):
        return call_tool(job, ToolCallRequest(call, started.tool, started.args, undoes=entry), toolbox)
    request = ToolCallRequest(call, undo_name(entry.tool), {})
    if runs is None or undo is None:
        return refuse(job, request, "unknown_tool", f"No worker has an undo for the tool {entry.tool!r}.")
    end = ledger.end_of(job.store, job.goal.id, entry)
    if end.error is not None and RESULT in undo.takes:
        return refuse(job, request, "bad_arguments", "It takes the call's result, which was not kept.")
    try:
        args = undo.arguments({RESULT: end.result, **entry.args})
    except JobFailed as failure:
        return refuse(job, request, failure.code, failure.message)
    return call_tool(job, ToolCallRequest(call, runs.name, args, undoes=entry), toolbox)


def _still(standing: Sequence[SideEffect]) -> str:
    return f"These still stand: {_listed(standing[::-1])}."


def _listed(effects: Sequence[SideEffect]) -> str:
    return listing([_described(effect) for effect in effects], _LISTED_CHARACTERS, "calls", ", ")


def _described(effect: SideEffect) -> str:
    return f"{effect.tool}({label(dumps(effect.args), 200)})"
