"""Checks each turn's writes before a ReAct loop makes them."""

from collections.abc import Mapping

from goalq.goal.doubts import Doubt
from goalq.model.calls import ModelCall, ToolCall
from goalq.plan import StoredStep
from goalq.serialization.json_codec import as_text, dumps
from goalq_planner.checks.doubts import ArgumentCheck
from goalq_planner.parsing.declines import Declined
from goalq_planner.planning.call_doubts import CallCheck, CheckedCall
from goalq_planner.prompting.goal_context import GoalContext
from goalq_workers.job.declines import reply_to
from goalq_workers.job.job import Job
from goalq_workers.react.conversation import Conversation
from goalq_workers.react.results import Results


class Doubts:
    """The doubts of one loop, and its questions for the user."""

    def __init__(
        self,
        job: Job,
        step: StoredStep,
        task: str,
        goal_context: GoalContext,
        conversation: Conversation,
        call_model: ModelCall,
    ) -> None:
        self._job, self._step, self._task, self._call_model = job, step, task, call_model
        self._goal_context, self._conversation = goal_context, conversation
        self._told: list[str] = []
        self._written_out = Results(job, step).written_out

    def reply_to(self, declined: Declined) -> str:
        """Return the user's reply to a `needs` or a `cannot`. Later calls may take values from it."""
        self._told.append(reply_to(self._job, declined, len(self._told) + 1))
        return self._told[-1]

    def check(self, turn: int, calls: Mapping[str, ToolCall]) -> dict[str, CheckedCall]:
        """Return what became of the calls that raise doubts, by their names."""
        journal, note = self._job.journal, f"doubts:{turn}"
        arguments = ArgumentCheck(self._goal_context, self._seen)
        check = CallCheck(self._goal_context, arguments, self._step.dependencies, self._written_out)
        # A call that has a record is judged by it, whatever the checks would say now.
        fresh = [] if any(map(journal.history, calls)) else check.doubts(calls)
        if not (fresh or journal.remembers(note)):
            return {}
        noted = journal.remember(note, lambda: [doubt.model_dump() for doubt in fresh])
        doubts = [Doubt.model_validate(doubt) for doubt in noted]
        try:
            return check.answered(calls, doubts, self._so_far(), self._call_model)
        except Declined as declined:
            told = self.reply_to(declined)
            return {str(doubt.step): CheckedCall({}, withdrawn=told) for doubt in doubts}

    def _seen(self) -> list[str]:
        """A value has no source in a task that a model wrote, nor in an error that echoes it."""
        system, opening, *turns = self._conversation.messages
        task = "" if self._step.author == "person" else self._task
        results = (as_text(message["content"]) for message in turns if message["role"] == "tool")
        return [
            as_text(system["content"]),
            as_text(opening["content"]).replace(task, ""),
            as_text(self._step.bound),
            *self._told,
            *(result for result in results if not result.startswith("Error: ")),
        ]

    def _so_far(self) -> str:
        """As plain text, since endpoints refuse a history of calls in a request that offers no tools."""
        lines = []
        for message in self._conversation.messages:
            calls = [dumps(call["function"]) for call in message.get("tool_calls") or ()]
            lines.append(f"[{message['role']}] {' '.join([as_text(message.get('content') or ''), *calls])}")
        return "\n".join(lines)
