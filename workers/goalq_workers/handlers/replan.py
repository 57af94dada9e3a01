"""Repair the plan after failures. One replan runs at a time, while unaffected branches go on."""

from dataclasses import replace

from goalq.errors import JobFailed
from goalq.plan.state import PlanState
from goalq.store.goals import decisions, queries
from goalq.store.jobs.plan_changes import PlanChange
from goalq.waits.builtin import WAIT_TOOLS, wait_tools_in, with_wait_tools
from goalq_planner.repair.escalation import fallbacks, with_lineage
from goalq_planner.repair.inherit import to_stored_repair
from goalq_planner.repair.react_fallback import fallback_patch, may_fall_back
from goalq_planner.repair.replan import make_patch
from goalq_workers.job.context.inputs import inputs_of_plan
from goalq_workers.job.declines import until_accepted
from goalq_workers.job.interrupts import Delay, NeedsDecision
from goalq_workers.job.job import Job
from goalq_workers.job.model_calls.model_call import RecordedModelCall
from goalq_workers.job.revisions import asked_by

# Steps often fail together, for one cause. A short wait lets one model call repair them all.
GATHER_SECONDS = 0.25
GATHERED = "gathered"
FOR_MESSAGE = "for_message"
AT_THE_GATE_SECONDS = 0.05
CAUSES_NAMED = 3


def run(job: Job) -> PlanChange | None:
    """Return the change that repairs the plan: its fallbacks, or else the replanner's patch."""
    state = queries.plan_state(job.store, job.goal.id)
    if prepared := fallbacks(state, job.toolbox):
        return PlanChange("fallback", prepared, version=state.version)
    if state.failures and job.goal.busy > 1 and not job.journal.remembers(GATHERED):
        job.journal.remember(GATHERED, lambda: True)
        raise Delay(GATHER_SECONDS, "It gathers the failures of steps that are still running.")
    if job.goal.heeding and _is_about_to_write(job, state):
        raise Delay(AT_THE_GATE_SECONDS, "It waits until the message has held back the writes that it must.")
    state = _as_first_seen(job, state)
    if state.failures:
        return _repair(job, state)
    return _revise(job, state) if state.revisions or job.goal.heeding else None


def _is_about_to_write(job: Job, state: PlanState) -> bool:
    """Whether a write is on its way to the gate. No patch could remove it until it has been sent back."""
    reads = {None, *WAIT_TOOLS, *(name for name, tool in job.toolbox.tools.items() if tool.effect == "read")}
    running = {name for name, status in state.statuses.items() if status == "in_progress"}
    return any(state.steps[name].tool not in reads for name in running - {*state.writing})


def _is_for_message(job: Job) -> bool:
    """Whether this replan reads a message. A recorded reply keeps the request that it answered."""
    if job.journal.remembers(FOR_MESSAGE):
        return True
    is_new = job.goal.heeding and not job.journal.has_replies
    return is_new and bool(job.journal.remember(FOR_MESSAGE, lambda: True))


def _as_first_seen(job: Job, state: PlanState) -> PlanState:
    """A recorded reply knows nothing of what has failed since. That is left for the next replan."""
    seen = set(job.journal.remember("seen", lambda: [*state.failures, *state.revisions]))
    lists = {"failures": state.failures, "revisions": state.revisions}
    return state.model_copy(update={kind: [n for n in names if n in seen] for kind, names in lists.items()})


def _revise(job: Job, state: PlanState) -> PlanChange:
    """A request that cannot be met leaves the plan as it is, unless the replanner gives the goal up."""
    try:
        if not _obstacle(job):
            return _change(job, state, RecordedModelCall(job), None)
    except JobFailed as failure:
        if failure.code == "gave_up" and state.revisions:
            raise
    return PlanChange("revise", version=state.version, dealt_with=state.revisions)


def _repair(job: Job, state: PlanState) -> PlanChange:
    """Each time that it cannot, a person may be asked whether to try once more, and how."""
    call_model, round_, advice = RecordedModelCall(job), 0, None
    obstacle = _obstacle(job)
    while True:
        if obstacle and _falls_back(job, state, obstacle):
            patch = fallback_patch(state)
            steps, dealt_with = (
                to_stored_repair(patch, state, job.toolbox),
                [*state.failures, *state.revisions],
            )
            return PlanChange("fallback", steps, patch.remove, state.version, dealt_with, repairs=True)
        if obstacle:
            advice = _ask_person(job, state, obstacle, f"replan-{round_}") or advice
            round_ += 1
        try:
            return _change(job, state, call_model, advice)
        except JobFailed as failure:
            obstacle = failure


def _falls_back(job: Job, state: PlanState, obstacle: JobFailed) -> bool:
    """Whether one ReAct loop finishes the goal. It never takes over from what a person wants to decide."""
    spec = job.spec
    if spec.strategy != "auto" or spec.on_exhausted == "ask" or not may_fall_back(state):
        return False
    return obstacle.code in ("replans_exhausted", "invalid_patch") and not person_chose(job)


def person_chose(job: Job) -> bool:
    """Whether a person wrote, approved or edited the plan, changed a call's arguments or rejected something.

    The steps' authors do not tell: patches may have replaced every step that a person wrote.
    """
    if job.spec.approve_plan or job.spec.template or job.goal.template:
        return True
    if queries.submitted_plan(job.store, job.goal.id):
        return True
    made = decisions.of_goal(job.store, job.goal)
    return any(each.action in ("edit", "reject") or each.args is not None for each in made)


def _obstacle(job: Job) -> JobFailed | None:
    if job.runtime.gateway.missing():
        return JobFailed("step_failed", "There is no model to replan with.")
    if job.goal.replans >= job.goal.max_replans:
        code = "replans_exhausted" if job.goal.max_replans else "step_failed"
        return JobFailed(code, f"No replan is left (max_replans is {job.goal.max_replans}).")
    return None


def _change(job: Job, state: PlanState, call_model: RecordedModelCall, advice: str | None) -> PlanChange:
    if missing := job.runtime.gateway.missing():
        raise JobFailed("step_failed", f"There is no model to replan with. {missing}")
    effects, inputs = job.effects(), inputs_of_plan(job.store, job.goal.id, state)
    revisions = [asked_by(job.store, job.goal.id, name) for name in state.revisions]
    # A plan that sleeps or waits can be repaired with the same tools.
    toolbox = with_wait_tools(job.toolbox, wait_tools_in(state.steps.values()))
    heeds = _is_for_message(job)
    undos = [effect for effect in effects if effect.can_be_undone and job.spec.undo != "never"]
    try:
        patch = until_accepted(
            job,
            replace(job.goal_context(effects), toolbox=toolbox),
            lambda told: make_patch(
                told, state, inputs, call_model, revisions, advice, for_message=heeds, would_undo=undos
            ),
        )
    except JobFailed as failure:
        lead = "The replanner gave up: " if failure.code == "gave_up" else ""
        raise JobFailed(failure.code, lead + failure.message) from None
    steps = with_lineage(to_stored_repair(patch, state, job.toolbox), patch, state)
    dealt_with = [*state.failures, *state.revisions]
    return PlanChange("replan", steps, patch.remove, state.version, dealt_with, heeds=heeds)


def _ask_person(job: Job, state: PlanState, obstacle: JobFailed, call: str) -> str | None:
    message = f"{_causes(state)} {obstacle.message}"
    decision = job.journal.decision(call)
    if job.spec.on_exhausted == "fail" or (decision and decision.verdict == "reject"):
        raise JobFailed(obstacle.code, message)
    if decision is None:
        choices = (
            "Approve one more replan, answer with advice for it, retry the step, edit the plan, or reject."
        )
        raise NeedsDecision("plan", call, f"{message} {choices}", step=state.failures[0])
    return str(decision.result) if decision.has_result else None


def _causes(state: PlanState) -> str:
    named = [
        f"Step {name!r} failed: {state.errors[name].rstrip('.')}." for name in state.failures[:CAUSES_NAMED]
    ]
    more = len(state.failures) - len(named)
    return " ".join(named) + (f" So did {more} more." if more else "")
