"""The last resort of `auto`: one ReAct loop finishes a goal whose plan could not be repaired."""

from itertools import count

from goalq.plan import Patch, Step
from goalq.plan.references import escaped
from goalq.plan.state import PlanState
from goalq_planner.planning.whole_goal import REACT, WHOLE_GOAL, is_whole_goal
from goalq_planner.prompting.truncate import clip, listing
from goalq_planner.repair.subtrees import without_orphans

_ERROR_CHARACTERS = 2_000


def may_fall_back(state: PlanState) -> bool:
    """Whether a loop may take over: none has yet, and it would replace no step that has its own check."""
    rejected = any(state.error_codes.get(name) == "rejected" for name in state.failures)
    checked = any(state.steps[name].verify for name in _held_up(state))
    return not (rejected or checked or any(map(is_whole_goal, state.steps.values())))


def fallback_patch(state: PlanState) -> Patch:
    """Replace the failed steps, and all that waits for them, with a loop that sees the others' results."""
    removed = without_orphans(Patch(remove=_held_up(state)), state).remove
    gone = {None, *removed}
    kept = [name for name, step in state.steps.items() if name not in gone and step.parent in gone]
    errors = [f"- {name}: {clip(state.errors.get(name, ''), 500)}" for name in state.failures]
    task = (
        f"{WHOLE_GOAL} Part of it may be done already: use those results, and do only what remains.\n"
        f"These steps of an earlier plan failed:\n{escaped(listing(errors, _ERROR_CHARACTERS, 'steps'))}"
    )
    if not_taken := [state.steps[name] for name in state.not_taken]:
        skipped = [
            f"- {step.id}: {clip(step.serves or step.task or step.tool or '', 200)}" for step in not_taken
        ]
        task += "\nThese steps were ruled out by their conditions. Do not do their work:\n"
        task += escaped(listing(skipped, _ERROR_CHARACTERS, "steps"))
    ids = (REACT if number == 1 else f"{REACT}{number}" for number in count(1))
    loop = Step(
        id=next(name for name in ids if name not in state.steps),
        task=task,
        soft_depends_on=[name for name in kept if state.statuses[name] not in ("failed", "skipped")],
    )
    return Patch(steps=[loop], remove=removed)


def _held_up(state: PlanState) -> list[str]:
    """Return the failed steps, and the steps that cannot start without them."""
    dependants: dict[str, list[str]] = {name: [] for name in state.steps}
    for step in state.steps.values():
        for needed in step.dependencies if state.statuses[step.id] == "pending" else ():
            dependants[needed].append(step.id)
    found = dict.fromkeys(state.failures)
    pending = list(found)
    while pending:
        more = [name for name in dependants[pending.pop()] if name not in found]
        found |= dict.fromkeys(more)
        pending += more
    return list(found)
