"""Formats the results and errors of steps for a prompt."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from goalq.files.images import without_encoded_images
from goalq.serialization.json_codec import as_text
from goalq_planner.prompting.goal_context import StepInputs
from goalq_planner.prompting.paging import page, table_outline
from goalq_planner.prompting.summarise import Titled
from goalq_planner.prompting.truncate import clip, fair_share, label

_LONGEST_TASK = 200
_SHORTEST_TASK = 20
_SHORTEST_EXCERPT = 130


@dataclass(frozen=True)
class StepResult:
    """The result or error of one step, as text."""

    step: str
    task: str
    text: str
    """The error, or the start of the result: a hundred 10 MB results are not all kept in memory."""
    size: int
    failed: bool = False
    table: str = ""
    """The number of its rows and its columns, if it is a table."""

    def heading(self, task_chars: int = _LONGEST_TASK) -> str:
        """Return the step's id, the start of its task, and whether it failed."""
        task = f" ({label(self.task, task_chars)})" if self.task and task_chars else ""
        return f"{self.step}{task}{' failed' if self.failed else ''}"

    def titled(self) -> Titled:
        """Return the heading and the text, which says how much of it is left out."""
        left_out = self.size - len(self.text)
        whole = f". In all, {self.table}" if self.table else ""
        return self.heading(), self.text + (
            f"[… {left_out:,} characters left out{whole}]" if left_out else ""
        )


def completed(step: str, inputs: StepInputs, keep: int) -> StepResult:
    """Return a completed step's result, keeping its first `keep` characters."""
    value = inputs.shown[step]
    text = without_encoded_images(as_text(value))
    return StepResult(step, inputs.tasks.get(step, ""), text[:keep], len(text), table=table_outline(value))


def failed(step: str, error: str, inputs: StepInputs) -> StepResult:
    """Return a failed step's error."""
    text = clip(error, 1_000)
    return StepResult(step, inputs.tasks.get(step, ""), text, len(text), failed=True)


def listed(outcomes: Iterable[StepResult]) -> str:
    """List the results as they are, one to an item."""
    return "\n".join("- {}: {}".format(*outcome.titled()) for outcome in outcomes)


def paged(outcomes: Sequence[StepResult], max_chars: int) -> str | None:
    """List the results, showing long ones as excerpts. Returns None if even short excerpts do not fit."""
    task_chars = min(max_chars // (4 * len(outcomes) or 1), _LONGEST_TASK)
    for tasks in (task_chars if task_chars >= _SHORTEST_TASK else 0, 0):
        headings = [f"- {outcome.heading(tasks)}: " for outcome in outcomes]
        left = max_chars - sum(len(heading) + 1 for heading in headings)
        share = fair_share([outcome.size for outcome in outcomes], left)
        if all(share >= min(outcome.size, _SHORTEST_EXCERPT + len(outcome.step)) for outcome in outcomes):
            return "\n".join(h + _cut(o, share) for h, o in zip(headings, outcomes, strict=True))
    return None


def _cut(outcome: StepResult, max_chars: int) -> str:
    if outcome.failed:
        return clip(outcome.text, max_chars)
    return page(outcome.step, outcome.text, outcome.size, max_chars, table=outcome.table)
