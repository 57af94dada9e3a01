"""Matching a person's decision to the wait that it is about."""

import getpass
from collections.abc import Sequence
from typing import Any

from goalq import limits
from goalq.errors import Conflict, InvalidInput, NoJsonForm
from goalq.serialization.jsonable import to_json
from goalq.store.records import PendingDecision, step_of
from goalq.transcript import Decided


def find_pending(waits: Sequence[PendingDecision], target: str | None) -> PendingDecision:
    """Find the wait that `target` names.

    That is a wait's id, its step, the kind of a whole goal's wait, or None for the only wait.
    """
    matches = (
        [wait for wait in waits if target in (None, wait.id)]
        or [wait for wait in waits if wait.step == target]
        or [wait for wait in waits if wait.kind == target and step_of(wait.job) is None]
    )
    if len(matches) == 1:
        return matches[0]
    if not waits:
        raise Conflict("Nothing in this goal waits for a decision.")
    listed = ", ".join(f"{wait.step or wait.kind} ({wait.id})" for wait in waits)
    if matches:
        raise InvalidInput(f"Several things wait for a decision; name one of: {listed}.")
    raise Conflict(f"{target!r} does not wait for a decision. These do: {listed}.")


def decision_on(wait: PendingDecision, by: str | None, **fields: Any) -> Decided:
    """Build the transcript entry of a decision, and check that it suits the wait."""
    limits.check_value(fields, "The decision")
    try:
        decision = Decided(call=wait.call, kind=wait.kind, shown=wait.args, by=decider(by), **to_json(fields))
    except (NoJsonForm, ValueError) as error:
        raise InvalidInput(f"The decision cannot be recorded. {error}") from None
    if problem := _validation_error(wait, decision):
        raise InvalidInput(problem)
    return decision


def _validation_error(wait: PendingDecision, decision: Decided) -> str | None:
    if decision.verdict == "answer":
        return None if wait.takes_answer else "This wait is not a question: approve or reject it."
    if decision.verdict == "approve" and wait.kind == "question":
        return "This wait is a question: answer or reject it."
    if decision.has_result and wait.kind != "unknown_outcome":
        return "A result can be recorded only for a call whose outcome is unknown."
    if decision.args is not None and (wait.tool is None or decision.has_result):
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
