"""Writes experience from a goal's record, with no model call."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from goalq.experience import GOAL_CHARACTERS, TEXT_CHARACTERS, Experience, experience
from goalq.experience.similarity import whole_word_pattern
from goalq.plan import Step, StoredStep
from goalq.plan.models import Mark
from goalq.plan.state import PlanState
from goalq.review import Replan
from goalq.serialization.json_codec import as_text, dumps
from goalq.transcript import Called
from goalq_planner.planning.whole_goal import is_whole_goal
from goalq_planner.prompting.truncate import label, listing

HIDDEN = "[hidden]"
CAUSES_TOLD = 3

_MAX_CHARS = 200


class LessonWriter:
    """Writes one goal's experience entries.

    It hides the values of the goal's `metadata`, which tools may put in errors and results.
    """

    def __init__(self, goal_id: str, goal: str, metadata: Mapping[str, Any]) -> None:
        self._goal_id = goal_id
        secrets = set(_leaves(dict(metadata)))
        # An error may quote a value as JSON or as Python does.
        spellings = {form for text in secrets for form in (text, dumps(text)[1:-1], repr(text)[1:-1])}
        self._secrets = whole_word_pattern(spellings, re.IGNORECASE)
        self._goal = self._safe(goal, GOAL_CHARACTERS)

    def plan(self, state: PlanState) -> list[Experience]:
        """Return the entry for a plan that worked, unless it is too long to show whole."""
        steps = [step.original or step for step in state.steps.values() if _stands(step, state)]
        text = dumps({"steps": [self._shown(step) for step in steps[: TEXT_CHARACTERS // 10]]})
        # A planner cannot use templates, and a strategy that wraps the whole goal is no plan.
        if len(text) > TEXT_CHARACTERS or any(step.template or is_whole_goal(step) for step in steps):
            return []
        tools = sorted({name for step in steps for name in [step.tool, *(step.tools or ())] if name})
        return [experience("plan", self._goal, text, self._goal_id, tools=tools)]

    def lesson(self, lines: Sequence[str]) -> list[Experience]:
        """Return an entry that holds these lines, if there are any."""
        text = listing(list(dict.fromkeys(lines)), TEXT_CHARACTERS - 50, "lessons")
        return [experience("lesson", self._goal, text, self._goal_id)] if lines else []

    def repairs(
        self, replans: Sequence[Replan], state: PlanState, calls: Mapping[tuple[str, str], Called]
    ) -> Iterator[str]:
        """Describe each failure and what worked instead.

        `calls` holds the last call before each failure, by its step and its error.
        """
        rewritten = {name: replan for replan in replans for name in replan.replaced}
        for replan in replans:
            # The steps that were only rewired to the repair teach nothing.
            written = [*replan.added, *(c.step for c in replan.causes if rewritten.get(c.step) is replan)]
            kept = [name for name in written if rewritten.get(name, replan) is replan]
            cure = [self._work(state.steps[n]) for n in kept if state.statuses[n] == "completed"][:3]
            for cause in replan.causes[:CAUSES_TOLD]:
                if call := calls.get((cause.step, cause.reason)):
                    subject = self._call(call.tool, call.args)
                elif cause.step in rewritten:
                    subject = f"The step {self._safe(cause.step, 60)}"
                else:
                    subject = self._work(state.steps[cause.step])
                verb = "asked for a change of plan" if cause.code == "revision" else "failed"
                line = f"{subject} {verb}: {self._safe(cause.reason, _MAX_CHARS).rstrip('.')}."
                yield f"{line} This worked: {'; '.join(cure)}" if cure else line

    def dead_ends(self, state: PlanState) -> list[str]:
        """Describe each failure that could not be repaired."""
        return [
            f"{self._work(state.steps[name])} failed, and the goal with it: {self._safe(error, _MAX_CHARS)}"
            for name, error in state.errors.items()
            if name in state.failures
        ]

    def _work(self, step: Step) -> str:
        if text := step.task or step.code:
            return f'"{self._safe(text, _MAX_CHARS)}"'
        return self._call(step.tool or step.template or "", step.args)

    def _call(self, tool: str, args: Mapping[str, Any]) -> str:
        return f"{tool}({label(dumps(self._hidden(dict(args))), _MAX_CHARS)})"

    def _shown(self, step: Step) -> Any:
        return self._hidden(step.written(Mark.WORK | Mark.WIRING | Mark.LIMIT))

    def _hidden(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._safe(key, _MAX_CHARS): self._hidden(part) for key, part in value.items()}
        if isinstance(value, list):
            return [self._hidden(part) for part in value]
        if isinstance(value, str):
            return self._safe(value, _MAX_CHARS)
        return HIDDEN if self._secrets.fullmatch(as_text(value)) else value

    def _safe(self, text: str, max_chars: int) -> str:
        """Hidden before it is cut, since a cut could leave a part that nothing would recognise."""
        return label(self._secrets.sub(HIDDEN, text), max_chars)


def _stands(step: StoredStep, state: PlanState) -> bool:
    status = state.statuses[step.id]
    return step.parent is None and (status == "completed" or (status == "failed" and step.optional))


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _leaves(part)
    elif value is not None and not isinstance(value, bool):
        yield as_text(value).strip()
