"""Starting steps while the planner is still writing the rest."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from goalq.model.calls import ModelReply, ModelRequest
from goalq.plan import StoredStep
from goalq.store.goals import queries
from goalq.store.jobs.plan_changes import PlanChange
from goalq_planner.streaming import Draft, as_started, still_fitting
from goalq_workers.job.job import Job
from goalq_workers.job.model_calls.model_call import RecordedModelCall

log = logging.getLogger(__name__)


class PlanStreamer:
    """The plan job's `ModelCall`, which starts steps as the planner's reply arrives."""

    def __init__(self, job: Job) -> None:
        self._job, self._call_model = job, RecordedModelCall(job)
        self._stored = dict(queries.plan_state(job.store, job.goal.id).steps) if job.goal.drafting else {}
        self._stopped = job.spec.approve_plan or not job.runtime.settings.stream_plans

    def __call__(self, request: ModelRequest) -> ModelReply:
        """Make one planner call, streaming it if steps may start early."""
        if self._stopped or request.amends_plan:
            return self._call_model(request)
        goal = self._job.goal
        # Under a budget, an early step must not spend what the plan's correction would need.
        tasks = (goal.max_model_calls, goal.max_tokens, goal.max_cost) == (None, None, None)
        draft = Draft(self._job.goal_context(), self._stored, tasks=tasks)
        return self._call_model(replace(request, on_content=partial(self._start, draft)))

    def whole(self, steps: Sequence[StoredStep]) -> PlanChange:
        """The change from the steps that have started to the plan that has passed its checks."""
        steps = as_started(self._stored, steps)
        kept = still_fitting(self._stored, steps)
        unchanged, wanted = set(kept), {step.id for step in steps}
        written = [step for step in steps if step.id not in unchanged]
        return PlanChange("plan", written, [name for name in self._stored if name not in wanted], kept=kept)

    def _start(self, draft: Draft, content: str) -> None:
        try:
            if not self._stopped and (steps := draft.new_steps(content)):
                self._store(steps)
        except Exception as error:
            # The reply is paid for, so it is read to its end, and whatever is wrong is met again then.
            log.info("No more steps of goal %s start early: %r", self._job.goal.id, error)
            self._stopped = True

    def _store(self, steps: Sequence[StoredStep]) -> None:
        runtime, lease = self._job.runtime, self._job.lease
        lease.patch(PlanChange("plan", steps), keep_lease=True, draft=True)
        self._stored |= {step.id: step for step in steps}
        runtime.publisher.publish(lease.take_windows())
