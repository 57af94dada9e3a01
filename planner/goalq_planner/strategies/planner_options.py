"""What a planner may mark on its steps: `for_each`, `expand`, and a strategy that the budget covers."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from goalq.goal.spec import GoalSpec
from goalq.model.calls import Message
from goalq.plan import Step, Strategy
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
    """Marks that lengthen the planner's prompt, so that only a goal which asks is offered them."""
    return ["verify"] * spec.verify + ["foresee"] * spec.revisable


@dataclass(frozen=True)
class PlannerOptions:
    strategy: Strategy = "plan"
    coarse: bool = False
    """Whether a step may be left to be planned later."""
    calls_left: int | None = None
    width: int | None = None
    extras: Sequence[str] = ()

    @property
    def _costly(self) -> bool:
        """Whether a mark may bring in other roles. With the default options none can."""
        return self.strategy != "plan" and (self.strategy != "auto" or self.calls_left is not None)

    def offered_in(self, question: StructuredRequest[T], *more_rules: str) -> StructuredRequest[T]:
        rules = "\n".join([*self._rules(), *more_rules])

        def prompt(room: int) -> list[Message]:
            system, *rest = question.prompt(room)
            return [{**system, "content": f"{system['content']}\n{rules}"}, *rest]

        return replace(question, prompt=prompt, schema=question.schema and self._widened(question.schema))

    def kept_in(self, steps: Sequence[Step]) -> list[Step]:
        """A mark that is not allowed is dropped, which costs no call. Too many steps are a fault."""
        if self.width and len(steps) > self.width:
            advice = ' Join some into one with "expand":true.' if self.coarse else ""
            raise InvalidReply(f"The plan has {len(steps)} steps; write at most {self.width}.{advice}")
        lists = {step.for_each for step in steps if isinstance(step.for_each, str)}
        tests = {step.when.strip().removeprefix("not ") for step in steps if step.when}
        kept = [_typed(_typed(self._allowed(step), lists, "array"), tests, "boolean") for step in steps]
        # The last steps make the answer, so they keep their marks longest.
        for index, step in enumerate(kept):
            if step.strategy in _offered() and not self._covers(kept):
                kept[index] = step.model_copy(update={"strategy": None})
        return kept

    def _allowed(self, step: Step) -> Step:
        update: dict[str, Any] = {"strategy_options": None}
        if not self.coarse:
            update["expand"] = False
        if step.verify == "model":
            update["verify"] = None
        too_costly = step.strategy in (*_offered(), "progressive") and not self._costly
        if too_costly or not (self.coarse or step.strategy in _offered()):
            update["strategy"] = None
        return step.model_copy(update=update)

    def _covers(self, steps: Sequence[Step]) -> bool:
        return self.calls_left is None or sum(map(calls_of, steps)) + _SPARE_CALLS <= self.calls_left

    def _affordable(self) -> list[Strategy]:
        """A goal with no budget is offered none, so that the default stays cheap."""
        if not self._costly or self.calls_left is None:
            return []
        return [name for name in _offered() if self._covers([Step(id=name, task=name, strategy=name)])]

    def _rules(self) -> list[str]:
        rules = [instructions(f"mark_{name}") for name in ("for_each", "when", *["expand"] * self.coarse)]
        rules += [_offered()[name] for name in self._affordable()]
        rules += [instructions(f"mark_{name}") for name in self.extras]
        if self.coarse and self.strategy == "hierarchical":
            rules.append(instructions("hierarchical"))
        return rules + ([f"Write at most {self.width} steps."] if self.width else [])

    def _widened(self, schema: dict[str, Any]) -> dict[str, Any]:
        schema = deepcopy(schema)
        schema["$defs"]["list"] = _LIST
        step = schema["properties"]["steps"]["items"]
        for fields in (kind["properties"] for kind in step.get("anyOf", [step])):
            fields["for_each"] = {"$ref": "#/$defs/list"}
            fields["min_success"] = {"type": "integer"}
            if "task" in fields and self.coarse:
                fields["expand"] = {"type": "boolean"}
            if "task" in fields and (strategies := self._affordable()):
                fields["strategy"] = {"type": "string", "enum": strategies}
            if "task" in fields and "verify" in self.extras:
                fields["expected_output"] = _TEXT
            fields["when"] = _TEXT
            if "foresee" in self.extras:
                fields.update(risk=_TEXT, fallback=_FALLBACK)
            if "task" in fields and "foresee" in self.extras:
                fields["assumes"] = _TEXT
        return schema


def _offered() -> dict[Strategy, str]:
    """Return the costly strategies that a planner may choose for a task, each with its hint."""
    return {found.name: found.planner_hint for found in definitions().values() if found.planner_hint}


def _typed(step: Step, references: set[str], json_type: str) -> Step:
    """A task whose result is a `for_each` list or a `when` must reply with that type, or is corrected."""
    if step.task and f"${{{step.id}}}" in references and step.for_each is None and step.output_schema is None:
        return step.model_copy(update={"output_schema": {"type": json_type}})
    return step
