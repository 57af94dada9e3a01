"""A call at the gate, with what the rules may want to know. Each fact is read only if a rule asks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from goalq.errors import NotFound
from goalq.plan import StoredStep
from goalq.plan.authority import Authority
from goalq.store.goals import chain, decisions, ledger, queries
from goalq.store.goals.ledger import LedgerEntry
from goalq.store.jobs.lease import Intent, Repeats
from goalq.store.records import GoalRecord
from goalq.store.store import Store
from goalq.tools.base import Tool
from goalq_workers.job.job import Job


@dataclass
class Proposal:
    """A call that a step is about to start."""

    job: Job
    step: StoredStep
    goal: GoalRecord
    """As of the claim, or of the last start that the store refused."""
    call: str
    tool: Tool
    intent: Intent
    written: dict[str, Any]
    """The arguments as they were written. The intent has their canonical form."""
    doubted: Sequence[str] = ()
    started: bool = False
    """Whether it has been tried before."""
    compares: bool = False
    """Whether to look for a repeat here. Otherwise the store does, at no cost, as it records the start."""
    seen: dict[str, int] = field(default_factory=dict)
    """The count of each ledger that a rule has read."""
    newest: dict[str, str] = field(default_factory=dict)
    """By the conversation's tag: its newest follow-up, when a rule looked."""

    @property
    def writes(self) -> bool:
        """Whether the call is a write."""
        return self.tool.effect != "read"

    @property
    def is_whole_step(self) -> bool:
        """Whether the plan wrote the call, and not a model or code that runs in the step."""
        return self.step.tool == self.tool.name

    @property
    def repeats(self) -> Repeats:
        """Whose earlier call makes this a repeat. A person who writes one call in two steps means both."""
        step = self.step
        return "own" if self.is_whole_step and step.author == "person" and step.parent is None else "any"

    @cached_property
    def ledger(self) -> list[LedgerEntry]:
        """The goal's ledger, without this call's own earlier tries."""
        job = self.job
        found = ledger.read(job.store, self.goal.id) if self.goal.has_effects else ledger.Ledger(0, [])
        self.seen[self.goal.id] = found.count
        own = f":{job.record.name}\n{job.record.base}\n{self.call}"
        return [entry for entry in found.entries if not entry.field.endswith(own)]

    @cached_property
    def followed(self) -> list[GoalRecord]:
        """The goals that this one follows, oldest first."""
        job = self.job
        try:
            return (
                chain.ending_with(job.store, job.spec.follows, job.goal.tenant).goals
                if job.spec.follows
                else []
            )
        except NotFound:
            return []

    @property
    def seems_alone(self) -> bool:
        """Whether the goal is taken to have no conversation, unread. The store checks that at the start."""
        return not (self.compares or self.goal.conversation or self.job.spec.follows)

    @property
    def other_ledgers(self) -> list[tuple[GoalRecord, LedgerEntry]]:
        """The entries of the conversation's other goals, on all its branches, each with its goal."""
        if self.seems_alone:
            self.newest = {self._link.conversation: ""}
            return []
        return self._other_ledgers

    @property
    def _link(self) -> chain.Link:
        return chain.Link(self.goal, self.job.spec.follows)

    @cached_property
    def _other_ledgers(self) -> list[tuple[GoalRecord, LedgerEntry]]:
        store, entries = self.job.store, []
        self.newest[self._link.conversation], others = chain.others_with(store, self._link)
        for goal in others:  # One that has ended may be retried at any moment.
            found = ledger.read(store, goal.id) if goal.has_effects else ledger.Ledger(0, [])
            self.seen[goal.id] = found.count
            entries += [(goal, entry) for entry in found.entries]
        return entries

    @property
    def authority(self) -> Authority:
        """What the plan allowed before any repair."""
        spec, goal = self.job.spec, self.goal
        given = bool(spec.approve_plan or spec.template or goal.template)
        return _authority(self.job.store, goal.id, given, (goal.rank, goal.version, goal.ruled_out))

    @property
    def rejected_tools(self) -> frozenset[str]:
        """The tools of which a person has rejected a call."""
        goal = self.goal
        return _rejected_tools(self.job.store, goal.id, (goal.rank, goal.version, goal.decisions))


# These two are read once for each version of a plan, and not once for each of its steps.
@lru_cache(maxsize=8)
def _authority(store: Store, goal_id: str, given: bool, _version: object) -> Authority:
    by_person = (
        given
        or queries.submitted_plan(store, goal_id) is not None
        or any(each.action == "edit" for each in decisions.of_goal(store, queries.record(store, goal_id)))
    )
    return Authority(queries.plan_state(store, goal_id), by_person=by_person)


@lru_cache(maxsize=64)
def _rejected_tools(store: Store, goal_id: str, _version: object) -> frozenset[str]:
    entries = ledger.read(store, goal_id).entries
    return frozenset(entry.tool for entry in entries if entry.outcome == "rejected" or entry.rejected_by)
