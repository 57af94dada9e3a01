"""A person's patch, checked as far as it can be without the workers' tools."""

from typing import Any

from goalq.agents import Agent
from goalq.client import Client
from goalq.client.decisions import decider
from goalq.errors import Conflict, InvalidInput, InvalidPlan
from goalq.plan import Patch, StoredStep
from goalq.plan.state import PlanState
from goalq.store import control
from goalq.store.goals import decisions, queries
from goalq.store.jobs.plan_changes import PlanChange, StalePlan
from goalq.store.templates import TemplateRepository
from goalq.tools.toolbox import Toolbox
from goalq_planner.checks.plans import check_patch
from goalq_planner.repair.inherit import inherit_from_replaced
from goalq_planner.repair.subtrees import relink_parents, without_orphans
from goalq_planner.stored_steps import to_stored_steps
from goalq_planner.strategies.template import inner_steps

TRIES = 3


def edit_plan(client: Client, goal_id: str, patch: Patch, version: int | None, by: str | None = None) -> None:
    """Validate and apply a person's patch. With `version`, only that version of the plan is edited."""
    for tries_left in reversed(range(TRIES)):
        change = _checked(client, goal_id, patch, version)
        # This comes first, so that the edited plan cannot be approved without it.
        decisions.show_with_plan(client.store, goal_id, _unseen(client, patch))
        try:
            return client.publisher.publish(control.edit(client.store, goal_id, change, decider(by)))
        except StalePlan:
            if not tries_left:
                raise
    return None


def _checked(client: Client, goal_id: str, patch: Patch, version: int | None) -> PlanChange:
    goal = queries.record(client.store, goal_id, client.tenant)
    if goal.ended or goal.version == 0 or goal.status == "planning":
        raise Conflict(f"The goal is {goal.status}, so it has no plan that can change.")
    if not patch.steps and not patch.remove:
        raise InvalidInput("The patch changes nothing: give it `steps`, `remove` or both.")
    state = queries.plan_state(client.store, goal_id)
    if version not in (None, state.version):
        raise control.stale_version(state.version, version)
    patch = relink_parents(without_orphans(patch, state), state)
    if faults := check_patch(patch, state, None):
        raise InvalidPlan(faults)
    return PlanChange("edit", _stored(client, patch, state), patch.remove, state.version)


def _unseen(client: Client, patch: Patch) -> list[str]:
    """Name the calls that the patch can make, and that its steps do not show."""
    templates = TemplateRepository(client.store, client.tenant, client.settings.templates)
    free = [step.id for step in patch.steps if step.tools is None and (step.task or step.fallen_back().task)]
    return [
        *(f"The task of step {name!r} lists no tools, so it can make any write." for name in free),
        *inner_steps(patch.steps, templates.get),
    ]


def _stored(client: Client, patch: Patch, state: PlanState) -> list[StoredStep]:
    return inherit_from_replaced(
        to_stored_steps(patch.steps, "person", _known_agents(client, state), state.steps), state
    )


def _known_agents(client: Client, state: PlanState) -> Toolbox:
    """The agents of goalq.toml and of the plan so far, for the sake of their queues."""
    tables = client.settings.table("agents", dict[str, dict[str, Any]])
    queues = {name: table.get("queue") for name, table in tables.items()}
    queues |= {step.agent: step.queue for step in state.steps.values() if step.agent}
    return Toolbox(agents={name: Agent(name=name, queue=queue) for name, queue in queues.items()})
