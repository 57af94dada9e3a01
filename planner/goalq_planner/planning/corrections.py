"""Sends the faults and doubts in a model's steps back to it in one call, and applies its patch.

A patch, because a small model copies a whole plan unchanged, and any model pays for it twice.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Generic, TypeVar

from goalq.errors import InvalidPlan
from goalq.goal.doubts import DOUBT, Doubt, DoubtOutcome
from goalq.model.calls import ChatMessage, ModelCall, ModelRequest
from goalq.model.errors import ModelError
from goalq.plan import Patch, Step
from goalq.tools.toolbox import Toolbox
from goalq_planner.checks.doubts import ArgumentCheck, Seen
from goalq_planner.checks.findings import Findings, examine
from goalq_planner.parsing.declines import Declined, raise_if_declined
from goalq_planner.parsing.extract_json import json_values
from goalq_planner.parsing.plans import Written, read_correction
from goalq_planner.prompting.goal_context import GoalContext
from goalq_planner.prompting.reply_schemas import correction_schema
from goalq_planner.prompting.sections import instructions
from goalq_planner.prompting.structured_output import InvalidReply, PatchWanted, StructuredRequest
from goalq_planner.prompting.truncate import DEFAULT_CHARS, clip, listing

T = TypeVar("T")


def checked(
    request: StructuredRequest[Written],
    goal_context: GoalContext,
    call_model: ModelCall,
    accept: Callable[[Patch], T],
    known: Mapping[str, Step] | None = None,
    seen: Seen = tuple,
) -> StructuredRequest[T]:
    """Return the request with a reader that checks its steps, beside the `known` ones that the plan has.

    `accept` makes the caller's own checks. It raises InvalidPlan for faults that a patch can mend.
    """
    reader = _Reader(
        request, goal_context, call_model, accept, known or {}, ArgumentCheck(goal_context, seen)
    )
    changed: StructuredRequest[Any] = request
    return replace(changed, read=reader.read)


def ask_about(
    doubts: Sequence[Doubt],
    messages: list[ChatMessage],
    schema: dict[str, Any] | None,
    toolbox: Toolbox,
    call_model: ModelCall,
) -> Written | None:
    """Put doubts to the model, at the end of the last message. Return its patch, or None if it gave none.

    Raises Declined.
    """
    *start, last = messages
    listed = listing([f"- {doubt.message}" for doubt in doubts], DEFAULT_CHARS // 2, "doubts")
    note = f"{last['content']}\n\nThese may be mistakes:\n{listed}\n{instructions('doubts')}".strip()
    request = ModelRequest(DOUBT, [*start, {**last, "content": note}], schema=schema, amends_plan=True)
    with suppress(ModelError, InvalidReply):
        reply = call_model(request)
        if reply.content.strip() and not reply.cut_off:
            patch = read_correction(reply.content, toolbox)
            for value in json_values(reply.content)[-1:]:
                raise_if_declined(value)
            return patch
    return None


def settled(raised: Sequence[Doubt], left: Sequence[Doubt], gone: DoubtOutcome = "corrected") -> list[Doubt]:
    """Return the doubts that a model has answered and those that are `left`, each with its outcome."""
    standing, put = {doubt.message for doubt in left}, {doubt.message: doubt for doubt in raised}
    answered = (
        doubt.model_copy(update={"outcome": "dismissed" if message in standing else gone})
        for message, doubt in put.items()
    )
    return [*answered, *(doubt for doubt in left if doubt.message not in put)]


class _Reader(Generic[T]):
    """Reads a reply, and then each correction of it."""

    def __init__(
        self,
        request: StructuredRequest[Written],
        goal_context: GoalContext,
        call_model: ModelCall,
        accept: Callable[[Patch], T],
        known: Mapping[str, Step],
        arguments: ArgumentCheck,
    ) -> None:
        self._request, self._goal_context, self._call_model = request, goal_context, call_model
        self._accept, self._known, self._arguments = accept, known, arguments
        self._toolbox = goal_context.toolbox
        self._faulty: Written | None = None
        self._raised: list[Doubt] = []
        self._asked = False

    def read(self, content: str) -> T:
        try:
            written = self._corrected(content)
            found, result = self._check(written)
            put = {doubt.message for doubt in self._raised}
            if not self._asked and any(doubt.message not in put for doubt in found.doubts):
                written = self._answered(written, found.doubts)
                found, result = self._check(written)
        except Declined:
            self._goal_context.record_doubts(settled(self._raised, [], "declined"))
            raise
        doubts = settled(self._raised, found.doubts)
        if covered := [doubt.ask for doubt in doubts if doubt.ask and doubt.outcome == "dismissed"]:
            _, result = self._check(written.serving(covered))
        self._goal_context.record_doubts(doubts)
        return result

    def _corrected(self, content: str) -> Written:
        """A model may write the whole plan again, though it was asked for a patch."""
        if self._faulty is None:
            return self._request.read(content)
        written = self._faulty
        patch = read_correction(content, self._toolbox)
        is_patch = patch.remove is not None or (written.asks and patch.drafts and not patch.asks)
        return written.patched(patch) if is_patch else self._request.read(content)

    def _check(self, written: Written) -> tuple[Findings, T]:
        """Raises InvalidReply with the faults, and with the doubts so that one call answers both."""
        self._faulty = None
        found = examine(written, self._toolbox, self._arguments, self._known)
        try:
            result = self._accept(Patch(steps=found.steps, remove=written.remove or []))
            if not found.faults:
                return found, result
        except InvalidPlan as invalid:
            found.faults += invalid.faults
        self._raised += found.doubts
        faults = [fault.message for fault in found.faults]
        doubts = [f"(If this is a mistake) {doubt.message}" for doubt in found.doubts]
        # A fault of the whole plan has no step to patch.
        if written.remove is None and all(f.step and f.kind != "duplicate_id" for f in found.faults):
            self._faulty = written
        # A repair is a patch already, and only its `asks` tell a whole plan from a patch of it.
        if not (self._faulty and written.asks):
            raise InvalidReply(*faults, *doubts)
        schema = self._request.schema and correction_schema(self._request.schema)
        raise InvalidReply(
            *faults, *doubts, patch=PatchWanted(written.text(), instructions("faults"), schema)
        )

    def _answered(self, written: Written, doubts: list[Doubt]) -> Written:
        self._asked = True
        messages: list[ChatMessage] = [
            *self._request.prompt(DEFAULT_CHARS),
            {"role": "assistant", "content": clip(written.text(), DEFAULT_CHARS)},
            {"role": "user", "content": ""},
        ]
        only = list(written.unserved()) if all(doubt.ask for doubt in doubts) else None
        schema = self._request.schema and correction_schema(self._request.schema, only)
        before, self._raised = self._raised, [*self._raised, *doubts]
        if (patch := ask_about(doubts, messages, schema, self._toolbox, self._call_model)) is None:
            self._raised = before
            return written
        return written.patched(patch)
