"""The gate's rules, in order, and what follows from their verdicts."""

import copy
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from goalq.goal import SideEffect
from goalq.plan.authority import Attempt
from goalq.tools.base import Tool
from goalq.tools.context import Call, calling
from goalq.tools.errors import BadArguments
from goalq.tools.policy import ProposedCall, Verdict, ask
from goalq.transcript import Returned
from goalq_workers.job.tool_calls.call_arguments import canonical
from goalq_workers.job.tool_calls.gate.proposal import Proposal
from goalq_workers.job.tool_calls.gate.repeats import repeat
from goalq_workers.job.tool_calls.gate.untrusted import origins, untrusted_text

Caller = Callable[[], Call]


class Objection(NamedTuple):
    """A verdict, with the rule that gave it."""

    rule: str
    verdict: Verdict


def approval(proposal: Proposal) -> Verdict | None:
    """Ask if the step says so, or said so before a repair."""
    step, tool = proposal.step, proposal.tool.name
    if (step.approval and proposal.is_whole_step) or tool in step.guarded:
        return ask(NEEDS_APPROVAL)
    if proposal.job.record.repaired and proposal.authority.needs_approval(step, tool, writes=proposal.writes):
        return ask("This call replaces work that needed approval.")
    return None


def rejection(proposal: Proposal) -> Verdict | None:
    """Ask about a tool that was rejected, so that a model cannot slip under a threshold with less."""
    job, step, tool = proposal.job, proposal.step, proposal.tool.name
    ends = (history[-1] for history in job.journal.calls())
    here = any(isinstance(end, Returned) and (end.tool, end.error_code) == (tool, "rejected") for end in ends)
    planned_later = job.record.repaired or step.author == "replanner" or step.level > 1
    if here or (planned_later and proposal.goal.has_effects and tool in proposal.rejected_tools):
        return ask(f"A person has rejected a call of {tool} in this goal.")
    return None


def authority(proposal: Proposal) -> Verdict | None:
    """Ask if a repair has taken a write beyond the plan."""
    if not (proposal.goal.repaired and proposal.writes):
        return None
    job, toolbox = proposal.job, proposal.job.runtime.toolbox

    def has_args(args: dict[str, Any]) -> bool:
        try:
            return canonical(job, proposal.tool, args) == proposal.intent.args
        except BadArguments:
            return False

    def is_write(name: str) -> bool:
        return name in toolbox.tools and toolbox.tools[name].effect != "read"

    agents = {name: agent.tools for name, agent in toolbox.agents.items()}
    excess = proposal.authority.excess(Attempt(proposal.step, proposal.tool.name, has_args, is_write, agents))
    return ask(excess) if excess else None


NEEDS_APPROVAL = "This call needs approval."
UNTIL_APPROVED: list[Callable[[Proposal], Verdict | None]] = [approval, rejection, authority, untrusted_text]
"""Any approval of the call settles these, since they ask only that a person sees it."""


def objections(proposal: Proposal, caller: Caller, *, approved: bool) -> list[Objection]:
    """Run the rules. A call that has started before, and is tried again, meets only the policies."""
    found: list[Objection] = []
    if not (approved or proposal.started):
        found += _run(UNTIL_APPROVED, proposal)
        found += _tools_rule(proposal, caller)
    found += _policies(proposal, caller)
    seemed_alone = proposal.seems_alone and proposal.newest
    proposal.compares |= bool(found)  # A person who is asked anyway is told of a repeat.
    if found and seemed_alone and proposal.other_ledgers:
        return objections(proposal, caller, approved=approved)
    if not proposal.started:
        found[:0] = _run([repeat], proposal)
    return found


def _run(rules: Sequence[Callable[[Proposal], Verdict | None]], proposal: Proposal) -> list[Objection]:
    return [Objection(rule.__name__, verdict) for rule in rules if (verdict := rule(proposal))]


def _tools_rule(proposal: Proposal, caller: Caller) -> Iterator[Objection]:
    if proposal.tool.may_need_approval:
        with calling(_proposed(proposal, caller)):
            needed = proposal.tool.needs_approval(proposal.intent.args)
        if needed:
            yield Objection(approval.__name__, ask(NEEDS_APPROVAL))


def _policies(proposal: Proposal, caller: Caller) -> Iterator[Objection]:
    for policy in proposal.job.runtime.toolbox.policies if proposal.writes else ():
        if verdict := policy(_proposed(proposal, caller)):
            yield Objection(f"policy {policy.name}", verdict)


def _proposed(proposal: Proposal, caller: Caller) -> ProposedCall:
    """Each rule gets its own copy, so that none can change what runs or what the next one sees."""
    tools = proposal.job.runtime.toolbox.tools

    def effects() -> list[SideEffect]:
        entries = [*(entry for _, entry in proposal.other_ledgers), *proposal.ledger]
        return [
            entry.public().model_copy(update={"args": _typed(tools.get(entry.tool), entry.args)})
            for entry in entries
            if entry.stands
        ]

    return ProposedCall(
        **vars(caller()),
        args=_typed(proposal.tool, proposal.intent.args),
        tenant=proposal.goal.tenant,
        doubted=list(proposal.doubted),
        read_effects=effects,
        read_untrusted=lambda: list(origins(proposal, proposal.written)),
    )


def _typed(tool: Tool | None, args: dict[str, Any]) -> dict[str, Any]:
    """Return a copy in which amounts and dates have the types that the tool declares, and are not text."""
    args = copy.deepcopy(args)
    try:
        typed = tool.typed(args) if tool else {}
    except BadArguments:
        return args
    return args | {name: value for name, value in typed.items() if isinstance(value, Decimal | date)}
