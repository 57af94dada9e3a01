"""The ReAct loop: ask the model, run its tool calls, and repeat until it gives a result."""

from collections import ChainMap, Counter
from dataclasses import replace
from typing import Any

from goalq.errors import JobFailed
from goalq.goal import SideEffect
from goalq.model.calls import ChatMessage, ModelReply, ModelRequest
from goalq.model.errors import ContextOverflow
from goalq.plan import StoredStep
from goalq.serialization.json_codec import dumps
from goalq.transcript import Called
from goalq.waits.builtin import WAIT_TOOLS
from goalq_planner.answer.compose import Answer
from goalq_planner.parsing.declines import decline_in
from goalq_planner.parsing.results import read_result_text
from goalq_planner.parsing.text_calls import call_in_text
from goalq_planner.prompting import step as step_prompt
from goalq_planner.prompting.goal_context import Progress
from goalq_planner.prompting.paging import is_partial
from goalq_planner.prompting.step_files import Readable, named_in
from goalq_planner.strategies.base import task_text
from goalq_workers.job.answering_task import briefing
from goalq_workers.job.background import inputs_for_task
from goalq_workers.job.context.files import Images, earlier_files
from goalq_workers.job.job import Job
from goalq_workers.job.model_calls import answer_stream
from goalq_workers.job.model_calls.roles import role_model_call
from goalq_workers.job.shortfalls import failed_before
from goalq_workers.react.actions import Actions, give_up
from goalq_workers.react.conversation import Conversation, Turn
from goalq_workers.react.doubts import Doubts
from goalq_workers.react.tools import ShownTools

# A wrong format is corrected once before the replanner gets it. An empty or cut-off reply counts half.
CORRECTIONS = 1
REPEATS_BEFORE_STOP = 4
_REPEATING = "\n[You have made these calls before, with the same outcome. Do something else, or finish.]"
_CUT_OFF = "Your reply was cut off. Reply again, more briefly."


class Loop:
    """The ReAct loop of one task step."""

    def __init__(self, job: Job, step: StoredStep) -> None:
        self._job, self._step, self._call_model = job, step, role_model_call(job)
        goal_context = job.goal_context(self._effects_to_tell())
        inputs = inputs_for_task(job, step)
        task = task_text(step, inputs)
        progress = Progress(job.goal.completed, 0 if job.goal.drafting else job.goal.steps)
        failed_writes, for_answer = failed_before(job, step), briefing(job, step, inputs)

        def opening(max_chars: int) -> list[ChatMessage]:
            return step_prompt.opening(
                goal_context,
                step,
                task,
                progress,
                inputs,
                self._call_model,
                earlier_error=job.earlier_error,
                failed_writes=failed_writes,
                for_answer=for_answer,
                max_chars=max_chars,
            )

        named = step_prompt.readable(goal_context, task)
        files = [
            *earlier_files(job.store, job.earlier_files.values(), job.note_left_out),
            *goal_context.files,
        ]
        readable = ChainMap(named, Readable(files), inputs.shown)  # type: ignore[arg-type]
        shown = [file.about.name for file in named_in(task, goal_context.files)]
        self._images = Images(job.store, job.goal.id, job.spec.files, shown, job.earlier_files)
        self._conversation = Conversation(opening, readable)
        self._tools = ShownTools(job.toolbox, f"{task}\n{goal_context.topic}")
        self._doubts = Doubts(job, step, task, goal_context, self._conversation, self._call_model)
        self._actions = Actions(job, self._conversation, self._call_model, self._tools, self._doubts)
        self._stream = (
            answer_stream.for_step(job, step, self._call_model)
            if for_answer is None
            else answer_stream.for_answer(job, self._call_model)
        )
        self._seen: Counter[int] = Counter()
        self._corrections = 0.0

    def run(self) -> Answer:
        """Return the step's result. Raises JobFailed if the model gives up or runs out of turns."""
        for turn in range(self._job.goal.max_iterations):
            reply = self._next_reply()
            if reply.tool_calls:
                self._act(turn, reply)
                continue
            if reply.commentary and not reply.cut_off:
                self._conversation.add(
                    Turn(reply.model_copy(update={"content": reply.commentary}), correction="Go on.")
                )
                continue
            if declined := decline_in(reply.content, self._step):
                self._conversation.add(Turn(reply, correction=self._doubts.reply_to(declined)))
                continue
            result, faults = self._result(reply.content)
            if not faults and not reply.cut_off:
                self._stream.finish(result)
                return Answer(result, unread=self._conversation.unread())
            self._correct(reply, [_CUT_OFF] if reply.cut_off else faults)
        limit = self._job.goal.max_iterations
        raise JobFailed("max_iterations", f"The step had no result after its max_iterations of {limit}.")

    def _result(self, content: str) -> tuple[Any, list[str]]:
        schema = self._step.output_schema
        result, faults = read_result_text(content, schema)
        if (faults or not schema) and (
            tool := call_in_text(content, {*self._job.toolbox.tools, give_up.name})
        ):
            faults = [
                f"You wrote a call of {tool} as text, so it did not run. Call it, or reply with the result."
            ]
        return result, faults

    def _effects_to_tell(self) -> list[SideEffect]:
        """Only a step that comes after a failure is told, and not of the calls in its own conversation."""
        job = self._job
        if not (job.record.base or self._step.author == "replanner"):
            return []
        own = [(e.tool, e.args) for history in job.journal.calls() for e in history if isinstance(e, Called)]
        return [effect for effect in job.effects() if (effect.tool, effect.args) not in own]

    def _next_reply(self) -> ModelReply:
        while True:
            try:
                return self._stream(replace(self._request(), writes_answer=True))
            except ContextOverflow:
                if not self._conversation.shrink():
                    raise

    def _request(self) -> ModelRequest:
        messages = self._conversation.messages
        paging = [self._actions.read_result] if is_partial(messages) else []
        schemas = tuple(tool.schema for tool in (*self._tools.all(), give_up, *paging))
        return ModelRequest(
            self._step.role, self._images.added_to(messages), schemas, read_file=self._images.read
        )

    def _act(self, turn: int, reply: ModelReply) -> None:
        observations = self._actions.observe(turn, reply.tool_calls)
        calls = [[call.name, call.arguments] for call in reply.tool_calls]
        outcome = hash(dumps([calls, [seen.value for seen in observations]], sort_keys=True))
        # A turn is a repeat only if nothing new has been seen since, and no time was let pass.
        if outcome not in self._seen or any(call.name in WAIT_TOOLS for call in reply.tool_calls):
            self._seen = Counter(dict.fromkeys(self._seen, 0))
        self._seen[outcome] += 1
        if self._seen[outcome] >= REPEATS_BEFORE_STOP:
            names = ", ".join(dict.fromkeys(call.name for call in reply.tool_calls))
            raise JobFailed(
                "loop", f"The step repeated itself: it kept calling {names} with the same outcome."
            )
        if self._seen[outcome] > 1:
            observations[-1] = replace(observations[-1], remark=observations[-1].remark + _REPEATING)
        self._conversation.add(Turn(reply, observations))

    def _correct(self, reply: ModelReply, faults: list[str]) -> None:
        # Some endpoints answer a prompt that is too long with nothing at all.
        if not reply.content.strip() and self._conversation.is_long() and self._conversation.shrink():
            return
        self._corrections += 0.5 if reply.cut_off or not reply.content.strip() else 1
        if self._corrections > CORRECTIONS:
            raise JobFailed("bad_output", f"The model gave no usable result. {' '.join(faults)}")
        self._conversation.add(Turn(reply, correction="\n".join(faults)))
