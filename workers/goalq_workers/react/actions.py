"""Carrying out the tool calls of one turn."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

from goalq.errors import JobFailed
from goalq.model.calls import ModelCall, ToolCall
from goalq.serialization.json_codec import as_text, dumps
from goalq.tools.errors import BadArguments
from goalq.tools.tool import FunctionTool, tool
from goalq.transcript import Called, Decided, Returned
from goalq_planner.planning.call_doubts import CheckedCall
from goalq_planner.prompting import paging
from goalq_workers.job.job import Job
from goalq_workers.job.tool_calls.call_arguments import canonical
from goalq_workers.job.tool_calls.goal_files import remark_on_tables
from goalq_workers.job.tool_calls.together import together
from goalq_workers.job.tool_calls.tool_call import ToolCallRequest, call_tool, refuse
from goalq_workers.react import run_code
from goalq_workers.react.conversation import Conversation, Observation
from goalq_workers.react.doubts import Doubts
from goalq_workers.react.results import Results
from goalq_workers.react.tools import FIND_TOOLS, ShownTools

_ALREADY_MADE = "\n[You already made this exact call, so it was not made again. This was its result.]"


@tool(effect="read")
def give_up(reason: str) -> None:
    """Stop, because the task cannot be done."""
    raise JobFailed("gave_up", f"The model gave up: {reason}")


class Actions:
    """Runs the tool calls of a ReAct loop."""

    def __init__(
        self, job: Job, conversation: Conversation, call_model: ModelCall, shown: ShownTools, doubts: Doubts
    ) -> None:
        self._job, self._conversation, self._call_model, self._shown = job, conversation, call_model, shown
        assert job.step is not None
        self._doubts, self._results = doubts, Results(job, job.step)
        self._checked: dict[str, CheckedCall] = {}

    @cached_property
    def read_result(self) -> FunctionTool[..., str]:
        """The `read_result` tool. It is built on first use, since building a schema is slow."""
        conversation, call_model = self._conversation, self._call_model

        @tool(effect="read")
        def read_result(name: str, offset: int = 0, summarise: str | None = None) -> str:
            """Read on in a result that was shown in part, or `summarise` what it says about a topic."""
            if name not in conversation.readable:
                return f"Error: there is no result named {name!r}."
            value, max_chars = conversation.readable[name], conversation.page_chars
            if summarise:
                return paging.summarise(name, value, summarise, call_model, max_chars, offset)
            return paging.excerpt(name, value, max_chars, offset)

        return read_result

    def observe(self, turn: int, calls: Sequence[ToolCall]) -> list[Observation]:
        """Run a turn's calls in order, and return their results. Adjacent `read` calls run in parallel."""
        named = [(f"call-{turn + 1}-{index + 1}", call) for index, call in enumerate(calls)]
        self._checked = self._doubts.check(turn, dict(named))
        observations: list[Observation] = []
        for batch in self._batches(named):
            observed = together([partial(self._observe, *each) for each in batch])
            for (name, call), seen in zip(batch, observed, strict=True):
                self._results.add(name, call.name, None if seen.failed else seen.value)
            observations += observed
        return observations

    def _batches(self, named: list[tuple[str, ToolCall]]) -> Iterator[list[tuple[str, ToolCall]]]:
        batch: list[tuple[str, ToolCall]] = []
        for name, call in named:
            if batch and not (self._reads(call) and self._reads(batch[-1][1])):
                yield batch
                batch = []
            batch.append((name, call))
        yield batch

    def _reads(self, call: ToolCall) -> bool:
        found = self._job.toolbox.tools.get(call.name)
        return found is not None and found.effect == "read" and not self._results.references(call.arguments)

    def _observe(self, name: str, call: ToolCall) -> Observation:
        if call.name == give_up.name:
            give_up(as_text(call.arguments.get("reason") or "it named no reason."))
        if call.name == "read_result" and not call.fault:
            return Observation(call.id, name, _answer(self.read_result, call))
        if call.name == FIND_TOOLS and self._shown.can_search and not call.fault:
            return Observation(call.id, name, _answer(self._shown.find_tools, call))
        if call.name == run_code.run_code.name and self._shown.can_run_code:
            ended = run_code.run(self._job, name, call, self._results)
            return self._observation(call, ended, as_text(call.arguments.get("code")))
        checked, remark = self._checked.get(name) or CheckedCall(call.arguments), ""
        if checked.withdrawn is None and checked.args != call.arguments:
            call = call.model_copy(update={"arguments": checked.args})
            remark = f"\n[A check corrected the arguments to {dumps(checked.args)}.]"
        references = " ".join(self._results.references(call.arguments))
        try:
            call = call.model_copy(update={"arguments": self._results.filled_in(call.arguments)})
        except JobFailed as error:
            call = call.model_copy(update={"fault": str(error)})
        if earlier := self._same_unsafe_call(name, call):
            return Observation(call.id, name, earlier.result, _ALREADY_MADE)
        seen = self._observation(call, self._call(name, call, checked), references)
        return replace(seen, remark=(self._edit_remark(name) or remark) + seen.remark)

    def _observation(self, call: ToolCall, ended: Returned, uses: str) -> Observation:
        if ended.error is not None:
            return Observation(call.id, ended.call, f"Error: {ended.error}", failed=True)
        used = self._results.used_by(uses) if uses else ()
        return Observation(
            call.id, ended.call, ended.result, remark_on_tables(self._job, ended.call), used=used
        )

    def _call(self, name: str, call: ToolCall, checked: CheckedCall) -> Returned:
        job = self._job
        request = ToolCallRequest(name, call.name, call.arguments, doubted=checked.doubted)
        if checked.withdrawn is not None and not job.journal.history(name):
            return refuse(job, request, "withdrawn", f"The call was not made. {checked.withdrawn}")
        if call.fault and not job.journal.history(name):
            return refuse(job, request, BadArguments.code, call.fault)
        return call_tool(job, request)

    def _same_unsafe_call(self, name: str, call: ToolCall) -> Returned | None:
        """Return the result of the last write, if this call only repeats it: no person need be asked.

        After any other write that result may be stale, so the call goes on, to a person's approval.
        """
        journal, found = self._job.journal, self._job.toolbox.tools.get(call.name)
        if found is None or found.effect != "unsafe" or call.fault or journal.history(name):
            return None
        writes = [
            entry
            for history in journal.calls()
            for entry in history
            if isinstance(entry, Called) and entry.effect != "read" and _order(entry.call) < _order(name)
        ]
        if not writes or writes[-1].tool != call.name:
            return None
        try:
            args = canonical(self._job, found, call.arguments)
        except BadArguments:
            return None
        end = journal.history(writes[-1].call)[-1]
        same = dumps(writes[-1].args, sort_keys=True) == dumps(args, sort_keys=True)
        return end if same and isinstance(end, Returned) and end.error is None else None

    def _edit_remark(self, name: str) -> str:
        history = self._job.journal.history(name)
        started = [entry for entry in history if isinstance(entry, Called)]
        if started and any(isinstance(entry, Decided) and entry.args is not None for entry in history):
            return f"\n[A person changed the arguments to {dumps(started[-1].args)}.]"
        return ""


def _answer(own: FunctionTool[..., str], call: ToolCall) -> str:
    """Call one of the loop's own tools, which need no record since they give the same again."""
    try:
        return own(**own.canonical(call.arguments))
    except BadArguments as error:
        return f"Error: {error}"


def _order(name: str) -> list[int]:
    return [int(part) for part in name.split("-")[1:]]
