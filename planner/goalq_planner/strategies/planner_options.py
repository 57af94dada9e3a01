"""The optional fields that a planner may set: `for_each`, `expand`, or a strategy within the budget."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from goalq.goal.spec import GoalSpec
from goalq.model.calls import ChatMessage
from goalq.plan import Step, Strategy
from goalq_planner.prompting.reply_schemas import step_fields, within_grammar_limit
from goalq_planner.prompting.sections import instructions
from goalq_planner.prompting.structured_output import InvalidReply, StructuredRequest
from goalq_planner.strategies.registry import calls_of, definitions

T = TypeVar("T")

DEPTH = 3
WIDTH = 7
# The planner's call, the answer's and one correction.
_SPARE_CALLS = 3

_TEXT = {"type": "string"}
_WRITTEN_LIST = {"type": "array", "items": {"anyOf": [_TEXT, {"type": "number"}]}}
_LIST = {"anyOf": [{"$ref": "#/$defs/result"}, _WRITTEN_LIST]}
_FALLBACK = {
    "type": "object",
    "properties": {"task": _TEXT, "tool": _TEXT, "args": {"type": "object"}},
    "additionalProperties": False,
}


def extras_for(spec: GoalSpec) -> list[str]:
    """Return the options that only a goal which asks is offered, since they lengthen the prompt."""
    return ["verify"] * spec.verify + ["foresee"] * spec.revisable


@dataclass(frozen=True)
class PlannerOptions:
    """The optional step fields that one planner call is offered, and is allowed to use."""

    strategy: Strategy = "plan"
    can_expand: bool = False
    """Whether a step may be left to be planned later."""
    calls_left: int | None = None
    width: int | None = None
    extras: Sequence[str] = ()

    @property
    def _costly(self) -> bool:
        """Whether a step's strategy may bring in other roles. With the default options none may."""
        return self.strategy != "plan" and (self.strategy != "auto" or self.calls_left is not None)

    def offered_in(self, request: StructuredRequest[T], *more_rules: str) -> StructuredRequest[T]:
        """Return the request with these options added to its system prompt and its schema."""
        rules = "\n".join([*self._rules(), *more_rules])

        def prompt(max_chars: int) -> list[ChatMessage]:
            system, *rest = request.prompt(max_chars)
            return [{**system, "content": f"{system['content']}\n{rules}"}, *rest]

        return replace(request, prompt=prompt, schema=request.schema and self._widened(request.schema))

    def kept_in(self, steps: Sequence[Step]) -> list[Step]:
        """Return the steps without the fields that are not allowed, which saves a correction.

        Raises InvalidReply if there are too many steps.
        """
        if self.width and len(steps) > self.width:
            advice = ' Join some into one with "expand":true.' if self.can_expand else ""
            raise InvalidReply(f"The plan has {len(steps)} steps; write at most {self.width}.{advice}")
        lists = {step.for_each for step in steps if isinstance(step.for_each, str)}
        tests = {step.when.strip().removeprefix("not ") for step in steps if step.when}
        kept = [_typed(_typed(self._allowed(step), lists, "array"), tests, "boolean") for step in steps]
        # The last steps make the answer, so they keep their strategies longest.
        for index, step in enumerate(kept):
            if step.strategy in _offered() and not self.covers(kept):
                kept[index] = step.model_copy(update={"strategy": None})
        return kept

    def _allowed(self, step: Step) -> Step:
        update: dict[str, Any] = {"strategy_options": None}
        if not self.can_expand:
            update["expand"] = False
        if step.verify == "model":
            update["verify"] = None
        too_costly = step.strategy in (*_offered(), "progressive") and not self._costly
        if too_costly or not (self.can_expand or step.strategy in _offered()):
            update["strategy"] = None
        return step.model_copy(update=update)

    def covers(self, steps: Sequence[Step]) -> bool:
        """Whether the budget covers these steps, with the plan, the answer and one call to spare."""
        return self.calls_left is None or sum(map(calls_of, steps)) + _SPARE_CALLS <= self.calls_left

    def _affordable(self) -> list[Strategy]:
        """Return the strategies that the budget covers. Without a budget there are none, to stay cheap."""
        if not self._costly or self.calls_left is None:
            return []
        return [name for name in _offered() if self.covers([Step(id=name, task=name, strategy=name)])]

    def _rules(self) -> list[str]:
        rules = [instructions(f"mark_{name}") for name in ("for_each", "when", *["expand"] * self.can_expand)]
        rules += [_offered()[name] for name in self._affordable()]
        rules += [instructions(f"mark_{name}") for name in self.extras]
        if self.can_expand and self.strategy == "hierarchical":
            rules.append(instructions("hierarchical"))
        return rules + ([f"Write at most {self.width} steps."] if self.width else [])

    def _widened(self, schema: dict[str, Any]) -> dict[str, Any]:
        schema = deepcopy(schema)
        for fields in step_fields(schema):
            schema["$defs"]["list"] = _LIST
            fields["for_each"] = {"$ref": "#/$defs/list"}
            fields["min_success"] = {"type": "integer"}
            if "task" in fields and self.can_expand:
                fields["expand"] = {"type": "boolean"}
            if "task" in fields and (strategies := self._affordable()):
                fields["strategy"] = {"type": "string", "enum": strategies}
            if "task" in fields and "verify" in self.extras:
                fields["expected_output"] = _TEXT
            fields["when"] = _TEXT
            fields["soft_depends_on"] = {"$ref": "#/$defs/ids"}
            if "asks" in schema["properties"]:
                fields["serves"] = {"$ref": "#/$defs/ids"}
            if "foresee" in self.extras:
                fields.update(risk=_TEXT, fallback=_FALLBACK)
            if "task" in fields and "foresee" in self.extras:
                fields["assumes"] = _TEXT
        return within_grammar_limit(schema)


def _offered() -> dict[Strategy, str]:
    """Return the costly strategies that a planner may choose for a task, each with its hint."""
    return {found.name: found.planner_hint for found in definitions().values() if found.planner_hint}


def _typed(step: Step, references: set[str], json_type: str) -> Step:
    """Give a task an output schema if its result is a `for_each` list or a `when` condition."""
    if step.task and f"${{{step.id}}}" in references and step.for_each is None and step.output_schema is None:
        return step.model_copy(update={"output_schema": {"type": json_type}})
    return step
