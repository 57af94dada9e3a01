"""The results of earlier steps, read from the store only when they are wanted."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from goalq.plan import Step, StoredStep
from goalq.plan.references import ITEM
from goalq.plan.state import PlanState
from goalq.serialization.json_codec import as_text, dumps
from goalq.store.goals import queries
from goalq.store.records import JobRecord
from goalq.store.store import Store
from goalq_planner.prompting.goal_context import StepInputs
from goalq_planner.prompting.truncate import label

# Their tasks are mostly instructions, which the next prompt need not pay for.
_PURPOSES = {"generator": "a draft", "critic": "a critique"}
_LONGEST_ITEM = 200


class StoredResults(Mapping[str, Any]):
    """Steps' results by id, each read from the store on first use."""

    def __init__(self, store: Store, goal_id: str, step_ids: Iterable[str]) -> None:
        self._store, self._goal_id = store, goal_id
        self._ids = dict.fromkeys(step_ids)

    def __getitem__(self, step_id: str) -> Any:
        if step_id not in self._ids:
            raise KeyError(step_id)
        return results_of(self._store, self._goal_id, [step_id])[step_id]

    def __contains__(self, step_id: object) -> bool:
        return step_id in self._ids

    def __iter__(self) -> Iterator[str]:
        return iter(self._ids)

    def __len__(self) -> int:
        return len(self._ids)


class Items(Mapping[str, list[Any]]):
    """The items of `for_each` steps, read from their children on use. A long item is cut."""

    def __init__(self, store: Store, goal_id: str, steps: Mapping[str, StoredStep]) -> None:
        self._store, self._goal_id = store, goal_id
        self._children = {n: s.state.get("items", []) for n, s in steps.items() if s.for_each is not None}

    def whole(self, step_id: str) -> list[Any]:
        """Return a step's items, uncut."""
        (children,) = queries.step_parts(self._store, self._goal_id, self._children[step_id], "steps")
        return [json.loads(child).get("bound", {}).get(ITEM) for child in children if child]

    def __getitem__(self, step_id: str) -> list[Any]:
        texts = ((item, as_text(item)) for item in self.whole(step_id))
        return [item if len(text) <= _LONGEST_ITEM else label(text, _LONGEST_ITEM) for item, text in texts]

    def __contains__(self, step_id: object) -> bool:
        return step_id in self._children

    def __iter__(self) -> Iterator[str]:
        return iter(self._children)

    def __len__(self) -> int:
        return len(self._children)


def results_of(store: Store, goal_id: str, step_ids: Sequence[str]) -> dict[str, Any]:
    """Read steps' results in one round trip. A step that did not complete has None."""
    (results,) = queries.step_parts(store, goal_id, step_ids, "results")
    return {name: json.loads(result or "null") for name, result in zip(step_ids, results, strict=True)}


def inputs_of_step(store: Store, goal_id: str, step: Step) -> StepInputs:
    """Return the results and errors of a step's dependencies."""
    return inputs_of(store, goal_id, step.dependencies)


def inputs_of(store: Store, goal_id: str, names: Sequence[str]) -> StepInputs:
    """Return the results and errors of the named steps."""
    parts = queries.step_parts(store, goal_id, names, "jobs", "steps", "errors")
    completed, skipped, errors, steps = [], [], {}, {}
    for name, job, definition, error in zip(names, *parts, strict=True):
        steps[name] = StoredStep.model_validate(json.loads(definition or ""))
        phase = JobRecord.model_validate_json(job or "").phase
        if phase == "completed":
            completed.append(name)
        elif phase == "not_taken":
            skipped.append(name)
        else:
            errors[name] = error.decode() if error else "It did not complete."
    inputs = _inputs(store, goal_id, [*completed, *skipped], errors, steps)
    labels = {name: f"skipped, not done: {inputs.tasks[name]}" for name in skipped}
    return replace(inputs, tasks={**inputs.tasks, **labels}, skipped=skipped)


def inputs_of_plan(store: Store, goal_id: str, state: PlanState) -> StepInputs:
    """Return the results and errors of all the plan's steps."""
    completed = (name for name, status in state.statuses.items() if status == "completed")
    errors = {name: error for name, error in state.errors.items() if state.statuses[name] == "failed"}
    inputs = _inputs(store, goal_id, completed, errors, state.steps)
    served = {
        name: f"{step.serves}; {step.tool or step.kind}"
        for name, step in state.steps.items()
        if step.serves and not step.task
    }
    return replace(inputs, tasks={**inputs.tasks, **served})


def _inputs(
    store: Store, goal_id: str, ended: Iterable[str], errors: dict[str, str], steps: Mapping[str, StoredStep]
) -> StepInputs:
    tasks = {name: purpose(step) for name, step in steps.items()}
    return StepInputs(StoredResults(store, goal_id, ended), errors, tasks, Items(store, goal_id, steps))


def purpose(step: StoredStep) -> str:
    """Describe a step's work in one line, for a prompt."""
    work = _PURPOSES.get(step.role) or step.task or step.code or f"{step.action[1]}({dumps(step.args)})"
    return f"for the item {label(as_text(step.bound[ITEM]), 100)}: {work}" if ITEM in step.bound else work
