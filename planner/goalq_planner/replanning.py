"""Failed steps become a patch."""

from collections.abc import Iterator, Sequence
from functools import partial

from goalq.goal import PlanState
from goalq.model.calls import Ask, Message
from goalq.plan import Patch
from goalq.tools.toolbox import Toolbox
from goalq_planner.asking import Question, Unusable, settle
from goalq_planner.brief import Brief, Inputs
from goalq_planner.catalogue import catalogue
from goalq_planner.checks import check_patch
from goalq_planner.fitting import clip, listing
from goalq_planner.prompting import about_goal, conversation, effects_so_far, instructions, recalled, section
from goalq_planner.reply_schemas import patch_schema
from goalq_planner.restated import as_meant
from goalq_planner.situation import Situation
from goalq_planner.strategies.marks import Marks
from goalq_planner.strategies.rewiring import as_shown, new_last_steps, with_wholes, without_orphans
from goalq_planner.tiers import Revision, repeats_a_failed_patch, wider_cause
from goalq_planner.written_plans import read_patch


def make_patch(
    brief: Brief,
    state: PlanState,
    inputs: Inputs,
    ask: Ask,
    revisions: Sequence[Revision] = (),
    advice: str | None = None,
) -> Patch:
    """A checked patch that deals with every one of `state.failures`. `advice` is a person's."""
    shown = as_shown(state)
    question = Question(
        role="replanner",
        wanted="patch",
        prompt=partial(
            _prompt, brief, Situation(shown, inputs), wider_cause(state, revisions), revisions, advice
        ),
        read=partial(_checked, state, shown, brief.toolbox),
        error_code="invalid_patch",
        schema=patch_schema(brief.toolbox),
    )
    has_lists = any(step.for_each for step in state.steps.values())
    return settle(Marks().offered_in(question) if has_lists else question, ask)


def _prompt(
    brief: Brief,
    situation: Situation,
    wider: str | None,
    revisions: Sequence[Revision],
    advice: str | None,
    room: int,
) -> list[Message]:
    requests = listing([f"{asked.step}: {asked.reason}" for asked in revisions], room // 6, "requests")
    return conversation(
        [instructions("replanner"), instructions("steps"), catalogue(brief.toolbox, room)],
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
    patch = without_orphans(as_meant(read_patch(content, toolbox), shown), state)
    faults = [*_neglected(patch, state), *_futile(patch, state)]
    patch = with_wholes(patch, state)
    faults += (fault.message for fault in check_patch(patch, state, toolbox))
    if repeats_a_failed_patch(patch, state):
        faults.append("The same patch was tried before, and failed. Do something else, or give up.")
    if faults:
        raise Unusable(*faults)
    return patch


def _futile(patch: Patch, state: PlanState) -> Iterator[str]:
    ran = [state.steps[name] for name, code in state.error_codes.items() if code == "no_json_form"]
    for step in patch.steps:
        if step.tool and any((step.tool, step.args) == (earlier.tool, earlier.args) for earlier in ran):
            yield f"Step {step.id!r} repeats a call that ran, and whose result cannot be kept. Do without it."


def _neglected(patch: Patch, state: PlanState) -> Iterator[str]:
    """The failures that the patch neither touches nor works round."""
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
