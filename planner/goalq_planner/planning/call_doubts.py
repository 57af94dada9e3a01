"""Doubts about the writes that a ReAct loop is about to make. They get the checks and the patch of a plan."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from goalq.goal.doubts import Doubt
from goalq.model.calls import ModelCall, ToolCall
from goalq.plan.references import is_literal
from goalq.serialization.json_codec import dumps
from goalq_planner.checks.doubts import ArgumentCheck
from goalq_planner.parsing.declines import Declined
from goalq_planner.parsing.plans import Written
from goalq_planner.planning.corrections import ask_about, settled
from goalq_planner.prompting.goal_context import GoalContext
from goalq_planner.prompting.reply_schemas import correction_schema, patch_schema
from goalq_planner.prompting.sections import conversation, instructions, section
from goalq_planner.prompting.tool_list import tool_line
from goalq_planner.prompting.truncate import DEFAULT_CHARS, clip


@dataclass(frozen=True)
class CheckedCall:
    """What became of a doubted call."""

    args: dict[str, Any]
    doubted: list[str] = field(default_factory=list)
    withdrawn: str | None = None
    """Why it is not to be made, if the model took it back."""


class CallCheck:
    """Checks one turn's calls, by their names. `steps` are those whose results the loop is shown.

    `written_out` takes out of a call's arguments the references that the loop will fill in.
    """

    def __init__(
        self,
        goal_context: GoalContext,
        arguments: ArgumentCheck,
        steps: Container[str],
        written_out: Callable[[dict[str, Any]], dict[str, Any]] = dict,
    ) -> None:
        self._goal_context, self._arguments, self._steps = goal_context, arguments, steps
        self._toolbox, self._written_out = goal_context.toolbox, written_out

    def doubts(self, calls: Mapping[str, ToolCall]) -> list[Doubt]:
        """Return the doubts about the writes. A read does no harm, and its model sees what comes of it."""
        return [
            doubt
            for name, call in calls.items()
            if (tool := self._toolbox.tools.get(call.name)) and tool.effect != "read" and not call.fault
            for doubt in self._arguments.doubts(name, tool, self._written_out(call.arguments), self._steps)
        ]

    def answered(
        self, calls: Mapping[str, ToolCall], doubts: Sequence[Doubt], so_far: str, call_model: ModelCall
    ) -> dict[str, CheckedCall]:
        """Put the doubts to a model, and return each doubted call as its patch leaves it. Raises Declined."""
        calls = {name: call for name, call in calls.items() if any(doubt.step == name for doubt in doubts)}
        tools = self._toolbox.only({call.name for call in calls.values()})
        written = Written([{"id": name, "tool": c.name, "args": c.arguments} for name, c in calls.items()])
        messages = conversation(
            [instructions("calls")],
            [
                section("Tools", "\n".join(map(tool_line, tools.tools.values()))),
                section("The work so far", clip(so_far, 2 * DEFAULT_CHARS)),
                section("Next steps", clip(written.text(), DEFAULT_CHARS)),
            ],
        )
        schema = correction_schema(patch_schema(tools), list(calls))
        try:
            patch = ask_about(doubts, messages, schema, tools, call_model)
        except Declined:
            self._goal_context.record_doubts(settled(doubts, [], "declined"))
            raise
        steps = {step.id: step for step in (written.patched(patch) if patch else written).steps}
        # A loop fills in no other references, and only its own model may choose another tool.
        kept = {
            name: call.model_copy(update={"arguments": step.args})
            for name, call in calls.items()
            if (step := steps.get(name)) and step.tool == call.name
            if is_literal(self._written_out(step.args)) or dumps(step.args) == dumps(call.arguments)
        }
        left = self.doubts(kept)
        self._goal_context.record_doubts(settled(doubts if patch else [], left))
        return {
            name: CheckedCall(
                kept[name].arguments, sorted({d.argument or "" for d in left if d.step == name})
            )
            if name in kept
            else CheckedCall(call.arguments, withdrawn=" ".join(d.message for d in doubts if d.step == name))
            for name, call in calls.items()
        }
