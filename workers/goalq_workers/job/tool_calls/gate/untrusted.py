"""The rule that outsiders' text cannot put a new value into a write."""

from collections.abc import Collection
from typing import Any

from goalq.plan.references import names_in, referenced, resolve
from goalq.serialization.json_codec import as_text
from goalq.tools.policy import Verdict, ask
from goalq_workers.job.context.inputs import results_of
from goalq_workers.job.tool_calls.gate.proposal import Proposal
from goalq_workers.job.tool_calls.gate.sources import sources, trusted_steps
from goalq_workers.job.tool_calls.gate.values import choices_of, values_in


def untrusted_text(proposal: Proposal) -> Verdict | None:
    """Ask if outsiders' text may have chosen the tool, or a value that nothing trusted holds."""
    read, tool = proposal.job.untrusted, proposal.tool
    if not (read and proposal.writes) or _is_persons_choice(proposal):
        return None
    found = origins(proposal, proposal.written.keys() - set(tool.free_text))
    reasons = [f"The argument {name!r} {origin}." for name, origin in found.items()]
    if not _is_named(proposal):
        reasons.append(f"A model chose {tool.name} after reading {read}, and no `tools` list names it.")
    return ask(" ".join(["This call may follow untrusted text.", *reasons])) if reasons else None


def origins(proposal: Proposal, names: Collection[str]) -> dict[str, str]:
    """Say where each of these arguments came from, if it holds a value that nothing trusted holds."""
    if not proposal.job.untrusted:
        return {}
    parameters = proposal.tool.parameters
    pending = {
        name: set(values_in(value)) - choices_of(name, parameters)
        for name, value in _exposed(proposal).items()
        if name in names
    }
    wanted, untrusted = set().union(*pending.values()), []
    for source in sources(proposal) if wanted else ():
        if source.untrusted:
            untrusted.append((source.untrusted, as_text(source.data)))
        elif not (wanted := wanted - source.vouches_for(wanted)):
            break
    found = {}
    for name, values in pending.items():
        if left := values & wanted:
            quoted = (label for label, text in untrusted if any(str(value) in text for value in left))
            label = next(quoted, None)
            found[name] = (
                f"came from {label}" if label else f"was made after reading {proposal.job.untrusted}"
            )
    return found


def _exposed(proposal: Proposal) -> dict[str, Any]:
    """Return the parts of each argument that untrusted text could have decided."""
    job, step = proposal.job, proposal.step
    if not proposal.is_whole_step or job.record.written_after or _has_repaired_params(proposal):
        return proposal.written
    named = [name for name in referenced(step, {*step.dependencies, *step.bound}) if name not in step.bound]
    results = results_of(job.store, job.goal.id, named) | step.bound
    return {
        name: [resolve(f"${{{reference}}}", results) for reference in names_in(value)]
        for name, value in step.args.items()
    }


def _has_repaired_params(proposal: Proposal) -> bool:
    """A template's steps have its parameters filled in, whose source a repair may have changed."""
    step = proposal.step
    return proposal.goal.untrusted_repair and step.author == "person" and step.level > 1


def _is_persons_choice(proposal: Proposal) -> bool:
    """A reference that a person wrote stands, until a model that has read untrusted text repairs the plan."""
    record, step = proposal.job.record, proposal.step
    if (
        not proposal.is_whole_step
        or record.written_after
        or record.repaired
        or proposal.goal.untrusted_repair
    ):
        return False
    spec = proposal.job.spec
    # A person's template bounds the repairs of a goal that matched it, but nobody chose it for that goal.
    matched = proposal.goal.template and not (spec.template or spec.approve_plan)
    if step.level > 1:
        return step.author == "person" and proposal.authority.by_person and not matched
    if step.author == "replanner":  # It is the plan's own fallback.
        return proposal.authority.by_person and not matched
    return step.author == "person" or spec.approve_plan


def _is_named(proposal: Proposal) -> bool:
    job, step, tool = proposal.job, proposal.step, proposal.tool.name
    own = () if job.record.written_after else (step.tool, *(step.tools or ()))
    if tool in (*own, *(job.spec.tools or ()), *((job.agent and job.agent.tools) or ())):
        return True
    return any(
        tool in (each.tool, each.fallback and each.fallback.tool, *(each.tools or ()))
        for each in trusted_steps(proposal)
    )
