"""Raises doubts about a model's steps and calls: what could run as it is written, but may be a mistake."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from goalq.errors import JobFailed
from goalq.goal.doubts import Doubt, DoubtKind
from goalq.plan import Step
from goalq.plan.graph import dependencies
from goalq.plan.models import Mark
from goalq.plan.references import (
    ITEM,
    REFERENCE,
    fill_in,
    is_reference,
    names_in,
    split_reference,
    strings_in,
    with_strings,
)
from goalq.serialization.json_codec import dumps
from goalq.tools.base import Tool
from goalq_planner.checks.code import NOT_FILLED_IN, quoted_texts
from goalq_planner.checks.placeholders import placeholders, steps_named
from goalq_planner.checks.results import NoSuchField, ResultShapes
from goalq_planner.checks.values import Sources, addresses_in, values_in
from goalq_planner.prompting.goal_context import GoalContext
from goalq_planner.prompting.sections import about_goal
from goalq_planner.prompting.truncate import DEFAULT_CHARS, label, listing

_FROM_NOWHERE = "which neither the goal nor a result gives"

Seen = Callable[[], Iterable[str]]
"""Gives the results and other texts that a model was shown, besides its goal."""


class ArgumentCheck:
    """Looks in arguments for placeholders, and in those of a write for values from nowhere."""

    def __init__(self, goal_context: GoalContext, seen: Seen = tuple) -> None:
        self._goal_context = goal_context
        self._sources = Sources(lambda: [self._given, *seen()])

    def doubts(
        self, step_id: str, tool: Tool, args: dict[str, Any], steps: Container[str]
    ) -> Iterator[Doubt]:
        """Yield the doubts about a call. `args` hold no references, and `steps` are those it could mean."""
        declared = Sources(lambda: [tool.description, dumps(tool.parameters)])
        required = tool.parameters.get("required", ()) if tool.effect != "read" else ()

        def doubt(kind: DoubtKind, name: str, found: Iterable[str], problem: str) -> Iterator[Doubt]:
            if shown := listing([label(one, 80) for one in dict.fromkeys(found)], 400, "values", ", "):
                message = f"Step {step_id!r} passes {shown} in {name!r}, {problem}."
                yield Doubt(kind=kind, step=step_id, argument=name, message=message)

        for name, value in args.items():
            tools = self._goal_context.toolbox.tools
            found = (one for text in strings_in(value) for one in placeholders(text, steps, tools))
            problem = "which looks like a placeholder. It will be sent as it is, with nothing filled in"
            yield from doubt("placeholder", name, (one for one in found if one not in self._given), problem)
            values = values_in(value) if name in required else ()
            unknown = (one for one in values if self._sources.lacks(one) and declared.lacks(one))
            yield from doubt("value", name, unknown, _FROM_NOWHERE)

    def code_doubts(self, step: Step) -> Iterator[Doubt]:
        """Doubt an address that code could hand to a write. Its numbers are mostly arithmetic."""
        tools = self._goal_context.toolbox.tools.values()
        declared = Sources(lambda: (f"{tool.description} {dumps(tool.parameters)}" for tool in tools))
        texts = [*quoted_texts(step.code or ""), *strings_in(_literal_arguments(step))]
        for address in dict.fromkeys(addresses_in("\n".join(texts))):
            if self._sources.lacks(address) and declared.lacks(address):
                message = f"Step {step.id!r} uses {label(address, 80)}, {_FROM_NOWHERE}."
                yield Doubt(kind="value", step=step.id, message=message)

    @cached_property
    def _given(self) -> str:
        goal_context = self._goal_context
        about = about_goal(goal_context, DEFAULT_CHARS)
        return "\n".join([*about, goal_context.instructions or "", *goal_context.messages()])


def step_doubts(step: Step, shapes: ResultShapes, arguments: ArgumentCheck) -> Iterator[Doubt]:
    """Yield the doubts about one step, and about its fallback."""
    others = _Others(shapes.steps, step.id)
    for work in (step, step.fallen_back()) if step.fallback else (step,):
        if tool := shapes.toolbox.tools.get(work.tool or ""):
            yield from arguments.doubts(step.id, tool, _literal_arguments(work), others)
    if step.code:
        yield from arguments.code_doubts(step)
    awaited = dependencies(step, shapes.steps)
    for found, name in steps_named(_without_references(step.task or ""), others):
        if name in others and name not in awaited:
            message = f"Step {step.id!r} has {found} in its task, but is not shown the result of {name!r}."
            yield Doubt(kind="placeholder", step=step.id, message=message)
    for problem in _reference_problems(step, shapes):
        yield Doubt(kind="reference", step=step.id, message=f"Step {step.id!r} {problem}.")


def repeats(steps: Sequence[Step], shapes: ResultShapes) -> Iterator[Doubt]:
    """Yield a doubt for each unsafe call that an earlier step makes too. It would wait for an approval."""
    first: dict[str, str] = {}
    for step in steps:
        if (tool := shapes.toolbox.tools.get(step.tool or "")) and tool.effect == "unsafe":
            earlier = first.setdefault(dumps(step.written(Mark.WORK), sort_keys=True), step.id)
            if earlier != step.id:
                message = f"Step {step.id!r} repeats the side effect of step {earlier!r}."
                yield Doubt(kind="repeat", step=step.id, message=message)


class _Others:
    def __init__(self, steps: Container[str], own: str) -> None:
        self._steps, self._own = steps, own

    def __contains__(self, name: object) -> bool:
        return name != self._own and name in self._steps


def _literal_arguments(step: Step) -> dict[str, Any]:
    """What the model wrote itself for each argument, and for each item of a written list."""
    calls = [] if isinstance(step.for_each, list) else [step.args]
    for item in step.for_each if isinstance(step.for_each, list) else ():
        with suppress(JobFailed):  # A key that the item lacks fails that item alone.
            calls.append(fill_in(step.args, ITEM, _stripped(item)))
    return {name: [_stripped(args[name]) for args in calls] for name in step.args}


def _stripped(value: Any) -> Any:
    return with_strings(value, _without_references)


def _without_references(text: str) -> str:
    return REFERENCE.sub(lambda match: "$" if match[1] == "$" else " ", text)


def _reference_problems(step: Step, shapes: ResultShapes) -> Iterator[str]:
    for name in dict.fromkeys(names_in([step.args, step.for_each, step.when])):
        head, keys = split_reference(name, shapes.steps)
        if keys and shapes.is_text(head):
            yield f"refers to ${{{name}}}, but the result of {head!r} is text, which has fields only if JSON"
    texts = [text for text in strings_in(step.args) if step.tool and not is_reference(text)]
    for name in dict.fromkeys(names_in(texts)):
        with suppress(NoSuchField):
            if fields := shapes.of_reference(name).get("properties"):
                yield f"puts all of ${{{name}}} in a text, as JSON. Its fields are: {', '.join(fields)}"
    for name in dict.fromkeys(names_in(quoted_texts(step.code or ""))):
        if (head := split_reference(name, shapes.steps)[0]) in shapes.steps or head in (ITEM, *step.args):
            yield f"has the text ${{{name}}} in its code. {NOT_FILLED_IN.removesuffix('.')}"
    match step.for_each:
        case [str(only)] if is_reference(only):
            with suppress(NoSuchField):
                if shapes.of_reference(only[2:-1]).get("type", "array") == "array":
                    yield f'runs once, for all of {only}. For each of its items, write "for_each": "{only}"'
