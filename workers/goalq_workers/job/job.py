"""A job that a worker has claimed."""

import math
import time
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from goalq.agents import Agent
from goalq.errors import JobFailed
from goalq.experience import Experience
from goalq.goal import Doubt, SideEffect
from goalq.goal.spec import GoalSpec
from goalq.model.steering import instructions_for
from goalq.plan import StoredStep
from goalq.store.experience import recall
from goalq.store.goals import followers, ledger, messages, queries, secrets
from goalq.store.history import quotes
from goalq.store.jobs.lease import Claimed, Lease
from goalq.store.records import PLAN, JobRecord
from goalq.store.templates import TemplateRepository
from goalq.template import Template
from goalq.tools.toolbox import Toolbox
from goalq.transcript import Noted
from goalq.waits.builtin import wait_tools_in, with_wait_tools
from goalq_planner.prompting.goal_context import GONE, EarlierFile, EarlierGoal, GoalContext
from goalq_workers.job.context.answers import answers_to_planner
from goalq_workers.job.context.earlier_goals import followed
from goalq_workers.job.context.files import goal_files
from goalq_workers.job.context.retrieve_experience import closest
from goalq_workers.job.interrupts import Delay
from goalq_workers.job.journal import Journal
from goalq_workers.job.prompt_recorder import PromptRecorder
from goalq_workers.job.revisions import revise_plan
from goalq_workers.runtime import Runtime
from goalq_workers.tools.builtin.ask_user import ask_user
from goalq_workers.tools.builtin.optional import with_optional_tools

PINNED = "template:"


class Job:
    """A claimed job, with its lease, transcript and tools.

    `goal` and `record` are as they stood at the claim.
    """

    def __init__(self, runtime: Runtime, lease: Lease, claimed: Claimed, spec: GoalSpec) -> None:
        self.secrets = secrets.read(runtime.store, claimed.goal)
        if self.secrets:  # Whatever this job redacts then loses the goal's secrets too.
            runtime = replace(runtime, redact=runtime.redact.with_secrets(self.secrets.values()))
        self.runtime, self.lease, self.spec = runtime, lease, spec
        self.store = runtime.store
        self.goal, self.record, self.earlier_error = claimed.goal, claimed.job, claimed.earlier_error
        self.step: StoredStep | None = claimed.step
        self.untrusted = self.record.untrusted
        """The first untrusted text that the job may have read."""
        self.journal = Journal(lease, claimed.entries)
        self._timeout = self.step and (self.step.timeout_seconds or spec.step_timeout_seconds)
        self._deadline = time.monotonic() + (self._timeout or math.inf) - self.record.ran / 1000

    def seconds_left(self) -> float:
        """Return the time until the step's timeout."""
        return self._deadline - time.monotonic()

    def check_time(self) -> None:
        """Raise JobFailed if the step is past its timeout."""
        if self.seconds_left() <= 0:
            raise JobFailed("step_timeout", f"The step ran past its timeout of {self._timeout:g} s.")

    def read_untrusted(self, source: str | None) -> None:
        """Record that the job may read this untrusted text, if there is any."""
        if source and not self.untrusted:
            self.untrusted = source
            self.lease.read_untrusted(source)

    def before_call(self) -> None:
        """The boundary before each model or tool call, where a job can stop with nothing lost."""
        if self.runtime.draining.is_set():
            raise Delay(0, "Its worker is shutting down.")
        self.check_time()

    @cached_property
    def goal_toolbox(self) -> Toolbox:
        """The tools that the goal may use."""
        toolbox = with_optional_tools(self.runtime.toolbox, self.runtime.settings, self.spec.tools)
        return toolbox.only(self.spec.tools)

    @cached_property
    def toolbox(self) -> Toolbox:
        """The tools that this job may use: the goal's, of those its agent's, and of those its step's."""
        toolbox = self.goal_toolbox.only(self.agent.tools if self.agent else None)
        toolbox = toolbox.only(self._listed_tools())
        toolbox = with_wait_tools(toolbox, wait_tools_in([self.step] if self.step else []))
        access = self.step.tool_access if self.step else "all"
        if access == "all":
            may_revise = self.step and self.step.task and (self.step.assumes or self.spec.revisable)
            return toolbox.plus(revise_plan) if may_revise else toolbox
        return toolbox.only([name for name, tool in toolbox.tools.items() if tool.effect == access])

    def _listed_tools(self) -> list[str] | None:
        """The `tools` of a task or a template. A strategy also needs those that propose and judge for it."""
        step = self.step
        if step is None or not (step.task or step.template) or step.tools is None:
            return None
        options = self.spec.strategy_options.overlaid(step.strategy_options)
        helpers = (options.proposer, options.evaluator) if step.strategy else ()
        return [*step.tools, *filter(None, helpers)]

    @cached_property
    def agent(self) -> Agent | None:
        """The step's agent, if it has one. Raises JobFailed if this worker lacks it."""
        if self.step is None or self.step.agent is None:
            return None
        if agent := self.runtime.toolbox.agents.get(self.step.agent):
            return agent
        # To go on without it would give the step tools that its agent may not use.
        raise JobFailed("unknown_agent", f"The worker that took this step has no agent {self.step.agent!r}.")

    @cached_property
    def prompts(self) -> PromptRecorder:
        """Records this job's requests to models."""
        return PromptRecorder(self.lease, self.record, self.runtime.redact)

    def effects(self) -> list[SideEffect]:
        """Read the goal's writes and rejected calls, in order, for a prompt. They may be untrusted."""
        effects = ledger.effects(self.store, self.goal.id) if self.goal.has_effects else []
        if effects and not self.untrusted:
            [jobs] = queries.step_parts(
                self.store, self.goal.id, list({each.step for each in effects}), "jobs"
            )
            for stored in filter(None, jobs):
                self.read_untrusted(JobRecord.model_validate_json(stored).untrusted)
        return effects

    def goal_context(self, effects: Sequence[SideEffect] = ()) -> GoalContext:
        """Return what every prompt says about the goal."""
        spec = self.spec
        about = spec.context, spec.strategy, spec.output_schema, self.followed
        files = goal_files(self.store, self.goal.id, spec.files)
        rules = "\n".join(instructions_for("planner", spec, self.runtime.gateway.routes)) or None
        goal = "\n".join([spec.goal, *self._answers])
        hooks = self._messages, self._record_doubts
        return GoalContext(
            goal, self.toolbox, *about, effects, self._recall, files, rules, *hooks, spec.untrusted_input
        )

    def template(self, name: str) -> Template:
        """Read one of the tenant's templates: as it was shown, if a person has approved the plan."""
        shown = (
            queries.transcript(self.store, self.goal.id, PLAN) if self.spec.approve_plan and self.step else []
        )
        for entry in reversed(shown):
            if isinstance(entry, Noted) and entry.name == PINNED + name:
                return Template.model_validate(entry.value)
        return TemplateRepository(self.store, self.goal.tenant, self.runtime.settings.templates).get(name)

    @property
    def uses_experience(self) -> bool:
        """Whether experience is on, by the goal's choice or else the worker's."""
        return self.runtime.settings.experience if self.spec.experience is None else self.spec.experience

    @cached_property
    def _answers(self) -> list[str]:
        was_asked = self.goal.decisions and ask_user.name in self.goal_toolbox.tools
        return answers_to_planner(self.store, self.goal.id, self.record.name) if was_asked else []

    def _messages(self) -> list[str]:
        was_sent = self.goal.messages or self.journal.remembers("message:1")
        return [message.text for message in messages.read(self.store, self.goal.id)] if was_sent else []

    def _record_doubts(self, doubts: Sequence[Doubt]) -> None:
        own = {"step": self.step.id} if self.step else {}
        if stored := [doubt.model_dump() | own for doubt in doubts]:
            self.lease.record_doubts(self.runtime.redact.in_data(stored), self.record.base)

    def _recall(self) -> list[Experience]:
        """Noted in the transcript, where a person can see what the planner was told."""
        if not self.uses_experience:
            return []

        def look() -> list[Any]:
            found = closest(self.runtime, self.goal, self.spec.goal, self.toolbox)
            return [entry.model_dump(mode="json") for entry in recall(self.store, self.goal.id, found)]

        entries = [Experience.model_validate(entry) for entry in self.journal.remember(quotes.RECALLED, look)]
        self.check_quotes([entry.goal_id for entry in entries if entry.goal_id], rows=False)
        return entries

    def check_quotes(self, quoted: Collection[str], *, rows: bool) -> None:
        """Take back what the job has just recorded of these goals, if their erasure has passed it by."""
        store, goal = self.store, self.goal
        gone = [goal_id for goal_id in quoted if not followers.exists(store, goal_id)]
        if gone and queries.record(store, goal.id).quotes_removed != goal.quotes_removed:
            quotes.remove(store, goal.tenant, goal.id, gone, rows=rows)
            raise Delay(0, "A goal that it quotes was erased.")

    def note_left_out(self, file: EarlierFile, sentences: list[str]) -> None:
        """Have the goal's report say what was not read of an earlier goal's file."""
        self.lease.note_left_out(file.about.name, sentences)
        self.check_quotes([file.goal_id], rows=True)

    @cached_property
    def followed(self) -> EarlierGoal | None:
        """The goal that this one follows, with those before it."""
        if self.goal.start_erased:
            return GONE
        return followed(self.store, self.spec.follows, self.goal.tenant) if self.spec.follows else None

    @cached_property
    def earlier_files(self) -> dict[str, EarlierFile]:
        """The files of the goals that this one follows, but for those whose names its attachments have."""
        own = {file.name for file in self.spec.files}
        files = self.followed.all_files if self.followed else {}
        return {name: file for name, file in files.items() if name not in own}
