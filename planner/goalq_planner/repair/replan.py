"""Failed steps become a patch."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from goalq.errors import JobFailed
from goalq.model.calls import Message, ModelCall
from goalq.plan import Patch, Step
from goalq.plan.state import PlanState
from goalq.tools.toolbox import Toolbox
from goalq_planner.checks.plans import check_patch
from goalq_planner.parsing.plans import read_patch
from goalq_planner.parsing.references import with_sound_references
from goalq_planner.planning.tool_search import likely_tools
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
    """Ask the replanner for a valid patch that handles all of `state.failures`. `advice` is a person's."""
    shown, tools = as_shown(state), _tools_to_show(brief, state)
    wider = wider_cause(state, revisions)
    requests = [f"{asked.step}: {asked.reason}" for asked in revisions]

    def request(room: int) -> list[str]:
        return [
            section(
                "Completed steps that ask for steps to be added or removed, if you agree",
                listing(requests, room // 6, "requests"),
            ),
            section("The user advises", clip(advice or "", room // 6)),
            f"{wider} {instructions('replan_rest')}" if wider else instructions("replan_locally"),
        ]

    question = StructuredRequest(
        role="replanner",
        wanted="patch",
        prompt=partial(_prompt, brief, tools, ReplanPrompt(shown, inputs, everything=bool(wider)), request),
        read=partial(_checked, state, shown, brief),
        error_code="invalid_patch",
        schema=patch_schema(tools),
    )
    if any(step.for_each or step.when for step in state.steps.values()):
        question = PlannerOptions().offered_in(question)
    return ask_until_valid(question, ask)


def make_addition(
    brief: GoalContext, state: PlanState, inputs: StepInputs, ask: ModelCall, missing: Sequence[str]
) -> Patch:
    """Return a checked patch that only adds steps, for the things that a finished plan left `missing`."""
    tools = likely_tools(brief.toolbox, "\n".join([*missing, brief.goal]))

    def request(room: int) -> list[str]:
        named = listing([f"- {name}" for name in missing], room // 6, "things")
        return [section("Still missing", named), instructions("replan_missing")]

    question = StructuredRequest(
        role="replanner",
        wanted="patch",
        prompt=partial(_prompt, brief, tools, ReplanPrompt(as_shown(state), inputs), request),
        read=partial(_checked_addition, state, brief),
        error_code="invalid_patch",
        schema=patch_schema(tools),
    )
    return ask_until_valid(question, ask)


def _tools_to_show(brief: GoalContext, state: PlanState) -> Toolbox:
    """Return the tools that the goal most likely needs, and those that its plan calls."""
    errors = [clip(state.errors.get(name, ""), 500) for name in state.failures[:10]]
    likely = likely_tools(brief.toolbox, "\n".join([brief.topic, *errors]))
    return brief.toolbox.only({*likely.tools, *(step.tool for step in state.steps.values() if step.tool)})


def _prompt(
    brief: GoalContext,
    tools: Toolbox,
    situation: ReplanPrompt,
    request: Callable[[int], list[str]],
    room: int,
) -> list[Message]:
    return conversation(
        [instructions("replanner"), instructions("steps"), tool_list(tools, room, len(brief.toolbox.tools))],
        [
            recalled(brief, room, "lesson"),
            *about_goal(brief, room),
            effects_so_far(brief.effects, room),
            *situation.sections(room),
            *request(room),
        ],
    )


def _read(content: str, shown: PlanState, brief: GoalContext) -> Patch:
    patch = read_patch(content, brief.toolbox)
    steps = with_sound_references(patch.steps, brief, shown.steps)
    return normalise_patch(Patch(steps=steps, remove=patch.remove), shown)


def _checked_addition(state: PlanState, brief: GoalContext, content: str) -> Patch:
    def work(step: Step) -> object:
        return step.task, step.tool, step.args

    done = [work(step) for name, step in state.steps.items() if state.statuses[name] == "completed"]
    patch = Patch(steps=_read(content, state, brief).steps)
    repeated = [step.id for step in patch.steps if work(step) in done]
    if len(repeated) == len(patch.steps):
        raise JobFailed("gave_up", "The replanner found no step to add.")
    faults = [f"Step {name!r} repeats a completed step. Leave it out." for name in repeated]
    if faults := faults + [fault.message for fault in check_patch(patch, state, brief.toolbox)]:
        raise InvalidReply(*faults)
    return patch


def _checked(state: PlanState, shown: PlanState, brief: GoalContext, content: str) -> Patch:
    patch = without_orphans(_read(content, shown, brief), state)
    faults = [*_neglected(patch, state), *_futile(patch, state)]
    patch = relink_parents(patch, state)
    faults += (fault.message for fault in check_patch(patch, state, brief.toolbox))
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
