"""A plan part-way through its run, as the replanner reads it: what is nearest the failures comes first."""

from goalq.plan.models import Mark, Step
from goalq.plan.state import PlanState
from goalq.serialization.json_codec import as_text, dumps
from goalq_planner.prompting.goal_context import StepInputs
from goalq_planner.prompting.sections import section
from goalq_planner.prompting.truncate import DEFAULT_CHARS, clip, listing

RESULTS_SHOWN = 30

# All that says what a step does and when, and what a replanner may need to change or heed.
_FIELDS = {*Step.fields(Mark.WORK | Mark.WIRING), "optional", "tools", "assumes", "risk"} - {
    "expand",
    "strategy",
}


class ReplanPrompt:
    """Describes a running plan for the replanner."""

    def __init__(self, state: PlanState, inputs: StepInputs, *, everything: bool = False) -> None:
        self._pending_share = 1 if everything else 4
        self._state = state
        self._inputs = inputs
        self._results: dict[str, str] = {}
        self._nearest_first = _nearest_first(state)

    def sections(self, max_chars: int) -> list[str]:
        """Return the prompt's sections, within `max_chars` characters.

        With `everything`, pending steps are to be planned anew, and get a larger share.
        """
        not_taken = [name for name in self._state.not_taken if name in self._state.steps]
        unhandled = set(self._state.failures)
        earlier = [
            self._failure(name, max_chars // 4) for name in self._having("failed") if name not in unhandled
        ]
        failures = [self._failure(name, max_chars) for name in self._state.failures]
        return [
            section("Completed", self._completed(max_chars // 3)),
            section("Running", self._steps(self._having("in_progress"), max_chars // 12)),
            section(
                "Pending", self._steps(self._having("pending", "blocked"), max_chars // self._pending_share)
            ),
            section("Skipped by a false condition", self._steps(not_taken, max_chars // 12)),
            section("Failed, but needing no repair", listing(earlier, max_chars // 12, "steps")),
            section("Failed", listing(failures, max_chars // 4, "failed steps")),
            section("All failed ids", self._failed_ids(failures, max_chars // 4)),
        ]

    def _having(self, *statuses: str) -> list[str]:
        return [name for name in self._nearest_first if self._state.statuses[name] in statuses]

    def _step(self, name: str) -> str:
        return dumps(self._state.steps[name].model_dump(include=_FIELDS, exclude_defaults=True))

    def _steps(self, names: list[str], max_chars: int) -> str:
        return listing([self._step(name) for name in names], max_chars, "steps")

    def _failure(self, name: str, max_chars: int) -> str:
        error = self._state.errors.get(name, "no reason recorded")
        return f"{clip(self._step(name), max_chars // 8)} error: {clip(error, max_chars // 10)}"

    def _failed_ids(self, failures: list[str], max_chars: int) -> str:
        all_shown = sum(len(line) + 1 for line in failures) <= max_chars
        return "" if all_shown else listing(self._state.failures, max_chars, "ids", separator=", ")

    def _completed(self, max_chars: int) -> str:
        names = self._having("completed")
        shown = names[: max(RESULTS_SHOWN * max_chars * 3 // DEFAULT_CHARS, 1)]
        if not shown:
            return ""
        each = max_chars * 3 // 4 // len(shown)
        lines = [f"{clip(self._step(name), each // 2)} result: {self._result(name)}" for name in shown]
        rest = listing(names[len(shown) :], max_chars // 4, "steps", separator=", ")
        return "\n".join(
            filter(None, [listing(lines, max_chars * 3 // 4, "steps"), section("Results not shown", rest)])
        )

    def _result(self, name: str) -> str:
        """Each read is a round trip to the store, so it is made once, and only for a result that is shown."""
        if name not in self._results:
            self._results[name] = as_text(self._inputs.results[name])
        return self._results[name]


def _nearest_first(state: PlanState) -> list[str]:
    """Every step, by its distance in the graph from a failure."""
    neighbours: dict[str, list[str]] = {name: [] for name in state.steps}
    for step in state.steps.values():
        for needed in step.dependencies:
            neighbours[step.id].append(needed)
            neighbours[needed].append(step.id)
    order = [*state.failures, *state.revisions]
    seen = set(order)
    for name in order:
        near = [other for other in dict.fromkeys(neighbours[name]) if other not in seen]
        seen.update(near)
        order += near
    return order + [name for name in state.steps if name not in seen]
