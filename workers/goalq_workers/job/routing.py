"""Hands a job over to another worker of its queue when this one lacks a tool or an agent that it needs.

The job is paused and offered again on the same queue, until a worker that can run it takes it.
Nothing here reads the store unless something is missing.
"""

import random
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from goalq import redis_keys
from goalq.errors import Fault, InvalidInput, NotFound
from goalq.plan import Step
from goalq.store.jobs import toolsets
from goalq.store.jobs.toolsets import Announcement
from goalq.suggestions import Suggester
from goalq.waits.builtin import WAIT_TOOLS
from goalq_workers.job.interrupts import Delay
from goalq_workers.job.job import Job
from goalq_workers.periodic.announcer import signature_of
from goalq_workers.tools.builtin.ask_user import ask_user

# How long a name that no worker has announced is waited for. Its worker may be starting, or may run a
# version of goalq that makes no announcements.
UNANNOUNCED_SECONDS = 3
IMMEDIATE_HANDOVERS = 4
LONGEST_PAUSE_SECONDS = 2


class Need(NamedTuple):
    """A tool, an agent or a tool's undo that a job needs its worker to have."""

    kind: Literal["tool", "agent", "undo"]
    name: str

    def __str__(self) -> str:
        return f"the {'undo of' if self.kind == 'undo' else self.kind} {self.name!r}"


def tool_needs(names: Iterable[str | None] | None) -> set[Need]:
    """The needs for these tools. Every worker has `ask_user`, `sleep` and `wait_for`."""
    return {Need("tool", name) for name in names or () if name and name not in (ask_user.name, *WAIT_TOOLS)}


def require(job: Job, needs: Collection[Need], seconds: float) -> set[Need]:
    """Raise Delay if another worker has more of `needs`, or if one that nobody has is still waited for.

    That wait lasts `seconds`, or `missing_tool_seconds` from when a worker last had it, whichever ends later.
    Returns the needs that no worker has.
    """
    missing = {need for need in needs if not _is_here(job, need)}
    if not missing or _has_private_queue(job):
        return missing
    announced = toolsets.announcements(job.store, _queue(job))
    live = [each for each in announced if each.live]
    if any(sum(not _has(each, need) for need in needs) < len(missing) for each in live):
        raise _handover(job, f"a worker that has {min(missing)}")
    absent = {need for need in missing if not any(_has(each, need) for each in live)}
    if absent:
        until, need = min((_deadline(job, need, announced, seconds), need) for need in absent)
        if job.record.claimed_at < until:
            raise _handover(job, f"a worker that has {need}", until)
    return absent


def require_unchecked(job: Job, needs: Collection[Need]) -> set[Need]:
    """`require`, for names that a person wrote and no worker has checked. A likely typo is not waited for."""
    toolbox = job.runtime.toolbox
    known = {"tool": Suggester(toolbox.tools), "agent": Suggester(toolbox.agents)}
    typo = any(not _is_here(job, need) and known[need.kind].closest(need.name) for need in needs)
    return require(job, needs, 0 if typo else min(UNANNOUNCED_SECONDS, timeout(job)))


def require_for_step(job: Job, needs: Collection[Need]) -> set[Need]:
    """`require`, for names in the job's step. The API stores a person's edit without checking its names."""
    edited = job.step and job.step.author == "person" and job.step.parent is None and job.record.revision > 1
    return require_unchecked(job, needs) if edited else require(job, needs, timeout(job))


def prefer(job: Job, needs: Collection[Need]) -> None:
    """Raise Delay if a worker that is up has more of `needs` than this one."""
    missing = sum(not _is_here(job, need) for need in needs)
    for each in _live(job) if missing else ():
        if sum(not _has(each, need) for need in needs) < missing:
            raise _handover(job, f"a worker that has {min(n for n in needs if not _is_here(job, n))}")


def try_other_signatures(job: Job, names: Collection[str], subject: str) -> None:
    """Raise Delay if arguments that do not fit these tools here might fit another worker's version of them.

    `subject` names the arguments in the transcript, which notes each version that they did not fit.
    """

    def note(signatures: Iterable[str]) -> str:
        return f"unfit:{subject}:{'-'.join(signatures)}"

    tools = job.runtime.toolbox.tools
    ordered = sorted(tools.keys() & names)
    own = note(signature_of(tools[name]) for name in ordered)
    for each in _live(job) if ordered else ():
        if all(name in each.toolset.tools for name in ordered):
            other = note(each.toolset.tools[name] for name in ordered)
            if other != own and not job.journal.remembers(other):
                job.journal.remember(own, lambda: True)
                raise _handover(job, f"a worker that has another version of the tool {ordered[0]!r}")


def remaining_faults(job: Job, steps: Sequence[Step], faults: Sequence[Fault]) -> list[Fault]:
    """The validation errors of a person's steps that no other worker would clear. Raises Delay if one might.

    If the steps' tools are spread over several workers, each step finds its own worker when it runs.
    """
    if not faults:
        return []
    invalid = {fault.step for fault in faults}
    needs = {step.id: _needs_of(job, step, set()) for step in steps}
    absent = require_unchecked(job, set().union(*needs.values()))
    names = {need.name for step_id in invalid for need in needs.get(step_id or "", ()) if need.kind == "tool"}
    if any(fault.kind in ("bad_arguments", "bad_checker", "bad_template") for fault in faults):
        try_other_signatures(job, names, "plan")

    def runs_elsewhere(fault: Fault) -> bool:
        missing = {need for need in needs.get(fault.step or "", ()) if not _is_here(job, need)}
        return fault.kind == "unknown_tool" and bool(missing) and not missing & absent

    return [fault for fault in faults if not runs_elsewhere(fault)]


def is_on_agents_queue(job: Job, name: str) -> bool:
    """Whether this worker lacks the tool because it belongs to an agent that has workers of its own."""
    toolbox = job.runtime.toolbox
    return name not in toolbox.tools and not toolbox.lacking([name])


def timeout(job: Job) -> float:
    """How long a job waits for a tool or an agent that is known to have existed."""
    return job.runtime.settings.missing_tool_seconds


def _needs_of(job: Job, step: Step, templates_seen: set[str]) -> set[Need]:
    """What a worker must have to check the step, less the tools that its goal may not use."""
    options, fallback = step.strategy_options, step.fallback
    names = [step.tool, fallback and fallback.tool, None if step.verify == "model" else step.verify]
    names += step.tools or []
    names += [options.proposer, options.evaluator] if options else []
    allowed = [name for name in names if name and (job.spec.tools is None or name in job.spec.tools)]
    needs = tool_needs(name for name in allowed if not is_on_agents_queue(job, name))
    needs |= {Need("agent", name) for name in (step.agent, fallback and fallback.agent) if name}
    if step.template and step.template not in templates_seen:
        templates_seen.add(step.template)
        with suppress(NotFound, InvalidInput):
            for inner in job.template(step.template).steps:
                needs |= _needs_of(job, inner, templates_seen)
    return needs


def _handover(job: Job, waits_for: str, until: float | None = None) -> Delay:
    """The first tries are immediate, since an idle worker that has the tool is usually next in line."""
    late = (job.record.handover.count if job.record.handover else 0) - IMMEDIATE_HANDOVERS
    longest = LONGEST_PAUSE_SECONDS if until else LONGEST_PAUSE_SECONDS / 4
    seconds = 0 if late < 0 else min(0.05 * 1.5 ** min(late, 20), longest) * random.uniform(0.5, 1)
    reason = f"It waits for {waits_for}." + (f" No worker of the queue {_queue(job)!r} has it." * bool(until))
    return Delay(seconds, reason, waits_for=waits_for, waits_until=until)


def _deadline(job: Job, need: Need, announced: Sequence[Announcement], seconds: float) -> float:
    since = job.record.handover.since if job.record.handover else job.record.claimed_at
    last_had = [each.valid_until + timeout(job) * 1000 for each in announced if _has(each, need)]
    return max([since + seconds * 1000, *last_had])


def _is_here(job: Job, need: Need) -> bool:
    toolbox = job.runtime.toolbox
    if need.kind == "undo":
        return need.name in toolbox.tools and toolbox.tools[need.name].undo is not None
    return need.name in (toolbox.tools if need.kind == "tool" else toolbox.agents)


def _has(announcement: Announcement, need: Need) -> bool:
    toolset = announcement.toolset
    return need.name in {"tool": toolset.tools, "agent": toolset.agents, "undo": toolset.undos}[need.kind]


def _live(job: Job) -> list[Announcement]:
    return [each for each in toolsets.announcements(job.store, _queue(job)) if each.live]


def _queue(job: Job) -> str:
    return job.record.queue or job.goal.queue


def _has_private_queue(job: Job) -> bool:
    return _queue(job).startswith(redis_keys.PRIVATE_QUEUE_PREFIX)
