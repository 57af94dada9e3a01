"""Matching a person's decision to the wait that it is about."""

import getpass
from collections.abc import Sequence
from typing import Any

from goalq import limits
from goalq.errors import Conflict, InvalidInput, NoJsonForm
from goalq.serialization.jsonable import to_json
from goalq.store.records import PendingDecision, step_of
from goalq.transcript import Decided


def find_pending(undecided: Sequence[PendingDecision], target: str | None) -> PendingDecision:
    """Find the wait that `target` names.

    That is a wait's id, its step, the kind of a whole goal's wait, or None for the only wait.
    """
    matches = (
        [pending for pending in undecided if target in (None, pending.id)]
        or [pending for pending in undecided if pending.step == target]
        or [pending for pending in undecided if pending.kind == target and step_of(pending.job) is None]
    )
    if len(matches) == 1:
        return matches[0]
    if not undecided:
        raise Conflict("Nothing in this goal waits for a decision.")
    listed = ", ".join(f"{pending.step or pending.kind} ({pending.id})" for pending in undecided)
    if matches:
        raise InvalidInput(f"Several things wait for a decision; name one of: {listed}.")
    raise Conflict(f"{target!r} does not wait for a decision. These do: {listed}.")


def decision_on(pending: PendingDecision, by: str | None, **fields: Any) -> Decided:
    """Build the transcript entry of a decision, and check that it is one of its kind's choices."""
    limits.check_value(fields, "The decision")
    try:
        decision = Decided(
            call=pending.call, kind=pending.kind, shown=pending.args, by=decider(by), **to_json(fields)
        )
    except (NoJsonForm, ValueError) as error:
        raise InvalidInput(f"The decision cannot be recorded. {error}") from None
    if problem := _validation_error(pending, decision):
        raise InvalidInput(problem)
    return decision


def _validation_error(pending: PendingDecision, decision: Decided) -> str | None:
    inputs = {choice.input for choice in pending.choices if choice.verdict == decision.verdict}
    if not inputs:
        verdicts = " or ".join(dict.fromkeys(choice.verdict for choice in pending.choices))
        return f"This is {'not ' if decision.verdict == 'answer' else ''}a question: {verdicts} it."
    if decision.verdict == "answer":
        return None if str(decision.result).strip() else "The answer is empty."
    if decision.has_result and "result" not in inputs:
        return "A result can be recorded only for a call whose outcome is unknown."
    if decision.args is not None and ("args" not in inputs or decision.has_result):
        return "Arguments can be edited only for a tool call that is still to run."
    return None


def decider(by: str | None) -> str:
    """Return the name to record with a decision: `by`, or else this process's user."""
    if by:
        return by
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "unknown"
