"""Failed steps become a patch."""

from collections.abc import Iterator, Sequence
from functools import partial

from goalq.model.calls import Message, ModelCall
from goalq.plan import Patch
from goalq.plan.state import PlanState
from goalq.tools.toolbox import Toolbox
from goalq_planner.checks.plans import check_patch
from goalq_planner.parsing.plans import read_patch
from goalq_planner.prompting.goal_context import GoalContext, StepInputs
from goalq_planner.prompting.reply_schemas import patch_schema
from goalq_planner.prompting.sections import (
    about_goal,
    conversation,
    effects_so_far,
    instructions,
    recalled,
    section,
)
from goalq_planner.prompting.structured_output import InvalidReply, StructuredRequest, ask_until_valid
from goalq_planner.prompting.tool_list import tool_list
from goalq_planner.prompting.truncate import clip, listing
from goalq_planner.repair.escalation import Revision, repeats_a_failed_patch, wider_cause
from goalq_planner.repair.normalise import normalise_patch
from goalq_planner.repair.prompt import ReplanPrompt
from goalq_planner.repair.subtrees import as_shown, new_last_steps, relink_parents, without_orphans
from goalq_planner.strategies.planner_options import PlannerOptions


def make_patch(
    brief: GoalContext,
    state: PlanState,
    inputs: StepInputs,
    ask: ModelCall,
    revisions: Sequence[Revision] = (),
    advice: str | None = None,
) -> Patch:
    """A checked patch that deals with every one of `state.failures`. `advice` is a person's."""
    shown = as_shown(state)
    question = StructuredRequest(
        role="replanner",
        wanted="patch",
        prompt=partial(
            _prompt, brief, ReplanPrompt(shown, inputs), wider_cause(state, revisions), revisions, advice
        ),
        read=partial(_checked, state, shown, brief.toolbox),
        error_code="invalid_patch",
        schema=patch_schema(brief.toolbox),
    )
    extras = ["when"] if any(step.when for step in state.steps.values()) else []
    if extras or any(step.for_each for step in state.steps.values()):
        question = PlannerOptions(extras=extras).offered_in(question)
    return ask_until_valid(question, ask)


def _prompt(
    brief: GoalContext,
    situation: ReplanPrompt,
    wider: str | None,
    revisions: Sequence[Revision],
    advice: str | None,
    room: int,
) -> list[Message]:
    requests = listing([f"{asked.step}: {asked.reason}" for asked in revisions], room // 6, "requests")
    return conversation(
        [instructions("replanner"), instructions("steps"), tool_list(brief.toolbox, room)],
        [
            recalled(brief, room, "lesson"),
            *about_goal(brief, room),
            effects_so_far(brief.effects, room),
            *situation.sections(room, everything=wider is not None),
            section("Completed steps that ask for steps to be added or removed, if you agree", requests),
            section("The user advises", clip(advice or "", room // 6)),
            f"{wider} {instructions('replan_rest')}" if wider else instructions("replan_locally"),
        ],
    )


def _checked(state: PlanState, shown: PlanState, toolbox: Toolbox, content: str) -> Patch:
    patch = without_orphans(normalise_patch(read_patch(content, toolbox), shown), state)
    faults = [*_neglected(patch, state), *_futile(patch, state)]
    patch = relink_parents(patch, state)
    faults += (fault.message for fault in check_patch(patch, state, toolbox))
    if repeats_a_failed_patch(patch, state):
        faults.append("The same patch was tried before, and failed. Do something else, or give up.")
    if faults:
        raise InvalidReply(*faults)
    return patch


def _futile(patch: Patch, state: PlanState) -> Iterator[str]:
    ran = [state.steps[name] for name, code in state.error_codes.items() if code == "no_json_form"]
    for step in patch.steps:
        if step.tool and any((step.tool, step.args) == (earlier.tool, earlier.args) for earlier in ran):
            yield f"Step {step.id!r} repeats a call that ran, and whose result cannot be kept. Do without it."


def _neglected(patch: Patch, state: PlanState) -> Iterator[str]:
    """The failures that the patch neither touches nor works around."""
    touched = {step.id for step in patch.steps}.union(patch.remove)
    waiting = [step for name, step in state.steps.items() if state.statuses[name] in ("pending", "blocked")]
    awaited = {name for step in waiting for name in step.depends_on}
    rewired = {name for step in waiting if step.id in touched for name in step.depends_on}
    stand_ins = new_last_steps(patch, state)
    for name in state.failures:
        if name in touched or name in rewired:
            continue
        if stand_ins and name not in awaited:
            stand_ins.pop()
        else:
            yield f"The patch does nothing about the failed step {name!r}: replace it, remove it, or give up."
