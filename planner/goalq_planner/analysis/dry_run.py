"""A model walks through a plan, with no tool to call, and matches what the goal asks for to its steps."""

from functools import partial
from typing import Any

from pydantic import computed_field

from goalq.errors import LimitExceeded
from goalq.model.calls import ChatMessage, ModelCall
from goalq.plan import Plan
from goalq.plan.graph import dependency_graph, topological_order
from goalq.plan.models import Mark
from goalq.serialization.data_model import DataModel
from goalq.serialization.json_codec import dumps
from goalq_planner.parsing.results import read_result_text
from goalq_planner.prompting.goal_context import GoalContext
from goalq_planner.prompting.sections import about_goal, conversation, instructions, section
from goalq_planner.prompting.structured_output import InvalidReply, StructuredRequest, ask_until_valid
from goalq_planner.prompting.tool_list import tool_list
from goalq_planner.prompting.truncate import clip, fair_share

MOST_STEPS = 100


class Asked(DataModel):
    """One thing that the goal asks for, and the steps that provide it."""

    what: str
    steps: list[str]


class Walked(DataModel):
    """What the model expects one step to give, or to run into."""

    step: str
    gives: str = ""
    problem: str | None = None


class DryRun(DataModel):
    """A model's walk through a plan."""

    asks: list[Asked]
    walk: list[Walked]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def uncovered(self) -> list[str]:
        """What the goal asks for that no step covers."""
        return [asked.what for asked in self.asks if not asked.steps]


def dry_run(goal_context: GoalContext, plan: Plan, call_model: ModelCall) -> DryRun:
    """Have a model walk through a valid plan. That is one call, and at most two more to correct the reply."""
    if len(plan.steps) > MOST_STEPS:
        raise LimitExceeded(f"The plan has {len(plan.steps):,} steps; a dry run reads up to {MOST_STEPS}.")
    ids = [step.id for step in plan.steps]
    prompt, schema = partial(_prompt, goal_context, plan), _schema(ids)
    return ask_until_valid(
        StructuredRequest("dry_run", "dry run", prompt, partial(_read, ids), "invalid_dry_run", schema),
        call_model,
    )


def _prompt(goal_context: GoalContext, plan: Plan, max_chars: int) -> list[ChatMessage]:
    steps = {step.id: step.written(Mark.WORK | Mark.WIRING) for step in plan.steps}
    lines = [dumps(steps[name]) for name in topological_order(dependency_graph(plan.steps))]
    # Long steps are cut, but none is left out: what it covers would be reported as missing.
    each = max(fair_share([len(line) for line in lines], max_chars), 120)
    shown = section("The plan", "\n".join(clip(line, each) for line in lines))
    return conversation(
        [instructions("dry_run")],
        [
            tool_list(goal_context.toolbox, max_chars) if goal_context.toolbox.tools else "",
            *about_goal(goal_context, max_chars),
            shown,
        ],
    )


def _schema(ids: list[str]) -> dict[str, Any]:
    text, step = {"type": "string"}, {"type": "string", "enum": ids}
    asks = {"type": "array", "items": _object({"what": text, "steps": {"type": "array", "items": step}})}
    walk = {"type": "array", "items": _object({"step": step, "gives": text, "problem": text})}
    return _object({"asks": asks | {"minItems": 1}, "walk": walk})


def _read(ids: list[str], content: str) -> DryRun:
    value, faults = read_result_text(content, DryRun.model_json_schema())
    if faults:
        raise InvalidReply(*faults)
    found = DryRun.model_validate(value)
    named = {*(name for asked in found.asks for name in asked.steps), *(seen.step for seen in found.walk)}
    if unknown := sorted(named.difference(ids)):
        raise InvalidReply(
            f"The plan has no step {unknown[0]!r}. Where no step provides a thing, give no ids."
        )
    if not found.asks:
        raise InvalidReply('"asks" is empty; list what the goal asks for.')
    return found


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }
