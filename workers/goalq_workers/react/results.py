"""The results that a task's model can use without retyping them: in `run_code`, or by reference."""

import re
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from goalq.errors import JobFailed
from goalq.plan import StoredStep
from goalq.plan.references import REFERENCE, is_reference, resolve, split_reference, strings_in, with_strings
from goalq.serialization.json_codec import as_text
from goalq.serialization.jsonable import to_json
from goalq.serialization.typed_values import typed
from goalq_planner.prompting.goal_context import StepInputs
from goalq_workers.job import result_types
from goalq_workers.job.context.inputs import Items, inputs_of_step
from goalq_workers.job.job import Job
from goalq_workers.job.typed_references import TypedReferences

RESULTS, CALLS = "results", "calls"

_ANY_RESULT = re.compile(rf"\b{RESULTS}\b(?!\[[\"']|\.\w+(?![\w(]))")


def mentions(text: str, name: str) -> bool:
    """Whether the name stands in the text as a word."""
    return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) is not None


class Results:
    """The results of a task's dependencies and of its calls so far. Each is read only if it is named."""

    def __init__(self, job: Job, step: StoredStep) -> None:
        self._job, self._step = job, step
        self._calls: dict[str, tuple[str, Any]] = {}

    def add(self, call: str, tool: str, result: Any) -> None:
        """Take the result of the task's next call."""
        self._calls[call] = tool, result

    def used_by(self, text: str) -> list[str]:
        """Name the results that some code or a reference takes whole, or that code reads anew."""
        tools = {name: work.partition("(")[0] for name, work in self._inputs.tasks.items()}
        tools |= {name: tool for name, (tool, _) in self._calls.items()}
        again = [name for name, tool in tools.items() if tool and mentions(text, tool)]
        return [*self._named_in(text), *again, *(self._calls if mentions(text, CALLS) else ())]

    def variables(self, text: str) -> dict[str, Any]:
        """Return the values that some code or a reference may use. What failed is None."""
        named = {name: self._value(name) for name in self._named_in(text)}
        calls = [*map(self._value, self._calls)] if mentions(text, CALLS) else []
        return {**named, RESULTS: named, CALLS: calls}

    @property
    def names(self) -> list[str]:
        """The keys of `results`."""
        return [*self._step.dependencies, *self._calls]

    def filled_in(self, args: Mapping[str, Any]) -> dict[str, Any]:
        """Return the arguments with their references filled in. Raises JobFailed if one leads nowhere."""
        return dict(with_strings(dict(args), self._fill))

    def references(self, args: Mapping[str, Any]) -> list[str]:
        """Return the references in the arguments."""
        return [found for text in strings_in(dict(args)) for found in self._references_in(text)]

    def written_out(self, args: Mapping[str, Any]) -> dict[str, Any]:
        """Return what the model typed itself: the arguments without their references."""
        return dict(with_strings(dict(args), lambda text: self._replaced(text, lambda _: " ")))

    def _named_in(self, text: str) -> list[str]:
        everything = _ANY_RESULT.search(text)
        return [name for name in self.names if everything or mentions(text, name)]

    def _references_in(self, text: str) -> list[str]:
        """Within a longer text a step's id is no reference: `${name}` may be meant for a shell."""
        known = {RESULTS, CALLS, *(self._step.dependencies if is_reference(text) else ())}
        heads = ((found[0], split_reference(found[1], known)[0]) for found in REFERENCE.finditer(text))
        return [found for found, head in heads if head in known or re.fullmatch(r"call-\d+-\d+", head)]

    def _replaced(self, text: str, change: Callable[[str], str]) -> str:
        references = self._references_in(text)
        return REFERENCE.sub(lambda found: change(found[0]) if found[0] in references else found[0], text)

    def _fill(self, text: str) -> Any:
        if self._references_in(text) == [text]:
            return self._look_up(text)
        return self._replaced(text, lambda reference: as_text(self._look_up(reference)))

    def _look_up(self, reference: str) -> Any:
        if (value := resolve(reference, self.variables(reference))) is None:
            raise JobFailed(
                "bad_reference", f"The reference {reference} has no value: it is null, or failed."
            )
        return to_json(value)

    def _value(self, name: str) -> Any:
        if name in self._calls:
            tool, result = self._calls[name]
            return typed(result, result_types.of_call(self._job, tool, name))
        if name not in self._inputs.results:
            return None
        value = self._typed.resolve(f"${{{name}}}")
        lists = self._inputs.lists
        items = {name: lists.whole(name)} if isinstance(lists, Items) and name in lists else {}
        return StepInputs({name: value}, lists=items).shown[name]

    @cached_property
    def _inputs(self) -> StepInputs:
        return inputs_of_step(self._job.store, self._job.goal.id, self._step)

    @cached_property
    def _typed(self) -> TypedReferences:
        return TypedReferences(self._job, self._step, for_code=True)
