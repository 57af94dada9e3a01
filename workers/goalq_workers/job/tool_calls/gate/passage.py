"""Takes a call through the gate: what people have approved of it, and what is left to ask."""

from dataclasses import dataclass
from itertools import count
from typing import Any

from goalq.store.goals.messages import of_goal
from goalq.store.jobs.lease import Clearance
from goalq.tools.policy import ask
from goalq.transcript import Decided
from goalq_workers.job.interrupts import Delay
from goalq_workers.job.model_calls import messages
from goalq_workers.job.tool_calls.gate.proposal import Proposal
from goalq_workers.job.tool_calls.gate.rules import UNTIL_APPROVED, Caller, Objection, objections

DENIED, WITHDRAWN = "denied", "withdrawn"
DENIAL = "A policy denied the call: "
_NEW_MESSAGE = (
    "The call was not made, because a new message has arrived. Read it, and call again if you should."
)


@dataclass
class Ask(Exception):
    """The call waits for a person."""

    reason: str
    role: str | None


@dataclass
class Refusal(Exception):
    """The call ends with this error, and is not made."""

    code: str
    message: str


def judge(proposal: Proposal, caller: Caller) -> Clearance:
    """Let the call through, or raise Ask or Refusal, or Delay while the replanner reads a message."""
    approvals, is_new_write = _approvals(proposal), proposal.writes and not proposal.started
    found = _unread_message(proposal) if is_new_write else []
    found += objections(proposal, caller, approved=bool(approvals))
    for _, verdict in found:
        if verdict.action == "deny":
            message = proposal.job.runtime.redact(DENIAL + verdict.reason)
            decision = proposal.job.journal.decision(proposal.call)
            if decision and decision.args is not None:
                proposal.job.lease.refuse_edit(message)
            raise Refusal(DENIED, message)
    if left := [each for each in found if not any(_settles(*approval, each) for approval in approvals)]:
        raise _ask(proposal, left)
    repeats = "none" if proposal.started or proposal.compares else proposal.repeats
    return Clearance(
        repeats, proposal.goal.messages if is_new_write else None, proposal.seen, proposal.newest
    )


def _ask(proposal: Proposal, left: list[Objection]) -> Ask:
    # One decision has one role. Another role's objections are asked about next.
    role = next(filter(None, (verdict.role for _, verdict in left)), None)
    redact = proposal.job.runtime.redact
    asked: list[dict[str, Any]] = [
        {"rule": rule, "reason": redact(verdict.reason), "role": verdict.role}
        for rule, verdict in left
        if verdict.role in (None, role)
    ]
    journal = proposal.job.journal
    if any(each["rule"] not in {rule.__name__ for rule in UNTIL_APPROVED} for each in asked):
        asked = journal.remember(_note(proposal, len(journal.history(proposal.call))), asked.copy)
    role = next(filter(None, (each["role"] for each in asked)), None)
    return Ask("\n".join(dict.fromkeys(each["reason"] for each in asked)), role)


def _note(proposal: Proposal, position: int) -> str:
    """Names the note of the objections that the decision at `position` in the call's history was about."""
    return f"gate:{proposal.call}:{position}"


def _approvals(proposal: Proposal) -> list[tuple[Decided, list[dict[str, Any]]]]:
    """Return the approvals of these very arguments, each with the objections that its person was shown."""
    journal, found = proposal.job.journal, []
    for position, entry in enumerate(journal.history(proposal.call)):
        if isinstance(entry, Decided) and entry.verdict == "approve":
            as_shown = entry.args is None and entry.shown in (None, proposal.intent.args)
            if as_shown or entry.args == proposal.written:
                note = _note(proposal, position)
                found.append((entry, journal.remember(note, list) if journal.remembers(note) else []))
    return found


def _settles(approval: Decided, shown: list[dict[str, Any]], objection: Objection) -> bool:
    """A reason may quote a total that has moved since, so only after an edit must it be the same."""
    rule, verdict = objection
    return any(
        (each["rule"], each["role"]) == (rule, verdict.role)
        and (approval.args is None or each["reason"] == verdict.reason)
        for each in shown
    )


def _unread_message(proposal: Proposal) -> list[Objection]:
    """A write waits until whoever can take it back has read the goal's messages.

    That is the model that wrote it in a loop, and otherwise the replanner, or failing that a person.
    """
    job, goal = proposal.job, proposal.goal
    if not proposal.is_whole_step:
        if _stopped_by(proposal, WITHDRAWN, now=goal.messages > len(messages.notes(job))):
            raise Refusal(WITHDRAWN, _NEW_MESSAGE)
        return []
    heeded = max(goal.messages_heeded, job.record.messages_heeded)
    unread = goal.messages > heeded
    if _stopped_by(proposal, "held", now=unread and (goal.heeding or goal.messages > goal.messages_offered)):
        job.lease.heed_messages()
        raise Delay(0, "It waits until the replanner has read a message.", for_plan=True)
    if not (latest := _stopped_by(proposal, "unheeded", now=unread)):
        return []
    texts = [message.text for message in of_goal(job.store, goal)[heeded:]]
    reason = "No model that could change the plan has read this message: " + "\n".join(texts)
    return [Objection(f"message {latest}", ask(reason))]


def _stopped_by(proposal: Proposal, how: str, *, now: bool) -> int | None:
    """Return the number of the message that stops the call. It is noted, since a replay is sent none."""
    journal = proposal.job.journal
    if not (now or journal.replayed):
        return None
    names = (f"{how}:{proposal.call}:{len(journal.history(proposal.call))}:{time}" for time in count())
    name = next(name for name in names if not journal.remembers(name))
    if now or journal.replayed.get(name):
        return int(journal.remember(name, lambda: proposal.goal.messages))
    return None
