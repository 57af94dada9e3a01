"""The steps of a plan that is still being written, and what becomes of them once it is whole."""

import re
from collections.abc import Iterator, Mapping, Sequence

from goalq.errors import LimitExceeded
from goalq.limits import check_step_count
from goalq.plan import Step, StoredStep
from goalq.plan.graph import written_faults
from goalq.serialization.json_codec import dumps
from goalq_planner.checks.doubts import ArgumentCheck
from goalq_planner.checks.findings import examine
from goalq_planner.checks.tools import tool_faults
from goalq_planner.parsing.extract_json import BrokenJson, closing, json_value, json_values
from goalq_planner.parsing.plans import Written, read_asks
from goalq_planner.parsing.steps import read_drafts
from goalq_planner.prompting.goal_context import GoalContext
from goalq_planner.prompting.structured_output import InvalidReply
from goalq_planner.stored_steps import to_stored_steps, with_joins
from goalq_planner.strategies.for_each import fanned_out

# Only a reply that opens as a plan: JSON further into prose may be a thought that the model then drops.
_TEXT = r'"(?:[^"\\]|\\.)*+"'
_FIELD = rf'\s*"\w+"\s*:\s*(?:{_TEXT}|\{{(?:[^{{}}"]|{_TEXT})*+\}})\s*,'
_OPENING = re.compile(rf'(?:```\w*\s*)?(?:\[|(\{{(?:{_FIELD})*\s*"steps"\s*:\s*\[))')
_NEXT_STEP = re.compile(r"\s*+,?\s*+(?=\{)")


class Draft:
    """Follows one reply of the planner. `stored` holds what earlier replies have started."""

    def __init__(self, goal_context: GoalContext, stored: Mapping[str, StoredStep], *, tasks: bool) -> None:
        self._goal_context, self._toolbox, self._stored, self._tasks = (
            goal_context,
            goal_context.toolbox,
            stored,
            tasks,
        )
        self._asks: dict[str, str] = {}
        self._written: dict[str, Step] = {}
        self._read = ""
        self._fitting: dict[str, StoredStep] = {}
        self._arguments = ArgumentCheck(goal_context)

    def new_steps(self, content: str) -> list[StoredStep]:
        """The steps that can start now, given the reply so far."""
        new: dict[str, StoredStep] = {}
        for step in filter(self._can_start, self._finished_steps(content)):
            stored = to_stored_steps([step], "planner", self._toolbox, self._fitting)
            (adopted,) = with_joins(stored, self._fitting)
            written = [adopted] if step.for_each is None else fanned_out(adopted, {*self._fitting, *new})
            if not written or step.id in new:
                continue
            if step.id not in self._stored:
                new |= {each.id: each for each in written}
            if _same(self._stored.get(step.id, written[-1]), written[-1]):
                self._fitting[step.id] = adopted
        return list(new.values())

    def _finished_steps(self, content: str) -> Iterator[Step]:
        if not (self._read and content.startswith(self._read)):
            opening = _OPENING.match(content)
            self._read = opening[0] if opening else ""
            self._asks, self._written = _asks_in(opening), {}
        while self._read and (gap := _NEXT_STEP.match(content, len(self._read))):
            if (end := closing(content, gap.end())) is None:
                return
            self._read = content[:end]
            yield from self._step_in(content[gap.end() : end])

    def _step_in(self, text: str) -> list[Step]:
        try:
            check_step_count(len(self._fitting) + 1)
            # Steps without ids may turn out to be a sequence.
            drafts = read_drafts([step for step in json_values(text) if "id" in step], self._toolbox)
            found = examine(Written(drafts, self._asks), self._toolbox, self._arguments, self._written)
        except (BrokenJson, InvalidReply, LimitExceeded):
            return []
        self._written |= {step.id: step for step in found.steps}
        # The other asks' steps are still to come. One that serves no ask may yet be given those.
        if found.faults or any(not doubt.ask for doubt in found.doubts):
            return []
        return [step for step in found.steps if step.serves or not self._asks]

    def _can_start(self, step: Step) -> bool:
        """A sound step that needs only steps before it, and changes neither the world nor the plan."""
        if step.approval or step.expand or step.strategy or step.strategy_options:
            return False
        if (
            step.id in self._fitting
            or written_faults([step], self._fitting)
            or tool_faults([step], self._toolbox)
        ):
            return False
        if step.tool is None:
            return step.code is not None or (self._tasks and step.task is not None)
        tool = self._toolbox.tools.get(step.tool)
        return tool is not None and tool.effect == "read"


def _asks_in(opening: re.Match[str] | None) -> dict[str, str]:
    try:
        return read_asks(json_value(f"{opening[1]}]}}")) if opening and opening[1] else {}
    except ValueError:
        return {}


def as_started(stored: Mapping[str, StoredStep], plan: Sequence[StoredStep]) -> list[StoredStep]:
    """The whole plan, with the items of each `for_each` that started early."""
    ids = {step.id for step in plan}
    fanned = {name for name, step in stored.items() if step.original}
    return [each for step in plan for each in (step.id in fanned and fanned_out(step, ids)) or [step]]


def still_fitting(stored: Mapping[str, StoredStep], plan: Sequence[StoredStep]) -> list[str]:
    """The started steps that the whole plan has unchanged, with all that they depend on."""
    final = {step.id: step for step in plan}
    kept: dict[str, None] = {}
    # Each was stored after those that it needs.
    for name, step in stored.items():
        if _same(final.get(name), step) and kept.keys() >= {*step.dependencies}:
            kept[name] = None
    return list(kept)


def _same(one: StoredStep | None, other: StoredStep) -> bool:
    """A step that is found to serve a further ask need not run again."""
    one = one and one.model_copy(update={"serves": other.serves})
    # To Python, 1 equals true.
    return one == other and _data(one) == _data(other)


def _data(step: StoredStep) -> str:
    return dumps([step.args, step.for_each, step.bound], sort_keys=True)
