"""The kinds of decision. The worker, the client, the command line and the page all read this table."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

Verdict = Literal["approve", "reject", "answer"]
ChoiceInput = Literal["args", "result", "text", "reason"]


@dataclass(frozen=True)
class Choice:
    """One thing that a person can decide."""

    label: str
    verdict: Verdict
    input: ChoiceInput | None = None
    """What they give with it. Only a tool call's `args` can be edited, and a `reason` may be left out."""
    effect: str = ""
    """What follows from it, where the label does not say."""
    on_page: bool = True


@dataclass(frozen=True)
class Kind:
    """A kind of decision."""

    title: str
    choices: tuple[Choice, ...]
    """The usual one comes first."""
    expires: bool = True
    """Whether it is rejected once `approval_seconds` have passed."""
    by_agent: bool = False
    """Whether an agent may decide it through `goalq mcp`."""
    of_step: "Kind | None" = None
    """What it is instead when it concerns one step."""


_APPROVE = Choice("Approve", "approve")
_EDIT = Choice("Edit arguments", "approve", "args")
_REJECT = Choice("Reject", "reject", "reason", "It does not run. A model may be shown your reason.")
_END_GOAL = Choice("Reject", "reject", "reason", "The goal ends as failed. No model sees your reason.")
_AS_SUCCESS = "The call counts as a success: it is not made again, and the steps after it go ahead."
_LEAVE = Choice("Leave it all", "reject", "reason", "Nothing more is undone, and the goal ends.")

DECISION_KINDS: dict[str, Kind] = {
    "approval": Kind("Approval", (_APPROVE, _EDIT, _REJECT), by_agent=True),
    "question": Kind("Question", (Choice("Answer", "answer", "text"), _REJECT), by_agent=True),
    "unknown_outcome": Kind(
        "Unknown outcome",
        (
            Choice("It happened", "approve", "result", _AS_SUCCESS),
            Choice("It did not: run it again", "approve"),
            Choice(_EDIT.label, "approve", "args", on_page=False),
            _REJECT,
        ),
        expires=False,
    ),
    "plan": Kind(
        "Plan",
        (_APPROVE, _END_GOAL),
        by_agent=True,
        of_step=Kind(
            "Plan",
            (Choice("Replan once more", "approve"), Choice("Advise", "answer", "text"), _END_GOAL),
            by_agent=True,
        ),
    ),
    "undo": Kind("Undo", (Choice("Undo", "approve"), _LEAVE)),
    "undo_failed": Kind(
        "Failed undo",
        (Choice("Try again", "approve"), Choice("I have undone it", "approve", "result"), _LEAVE),
        expires=False,
    ),
    "provider": Kind(
        "Model provider",
        (Choice("Try again", "approve"), Choice("Reject", "reject", "reason", on_page=False)),
        expires=False,
    ),
}

if TYPE_CHECKING:
    DecisionKind = str
else:
    DecisionKind = Literal[tuple(DECISION_KINDS)]
