"""Failed steps become a patch."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from goalq.errors import Fault, InvalidPlan, JobFailed
from goalq.goal import SideEffect
from goalq.model.calls import ChatMessage, ModelCall
from goalq.plan import Patch
from goalq.plan.state import PlanState
from goalq.serialization.json_codec import dumps
from goalq.tools.toolbox import Toolbox
from goalq_planner.checks.plans import check_patch
from goalq_planner.parsing.plans import read_patch
from goalq_planner.planning.corrections import checked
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
from goalq_planner.prompting.structured_output import StructuredRequest, ask_until_valid
from goalq_planner.prompting.tool_list import tool_list
from goalq_planner.prompting.truncate import DEFAULT_CHARS, clip, listing
from goalq_planner.repair.escalation import Revision, repeats_a_failed_patch, wider_cause
from goalq_planner.repair.normalise import normalise_patch
from goalq_planner.repair.prompt import ReplanPrompt
from goalq_planner.repair.subtrees import as_shown, new_last_steps, relink_parents, without_orphans
from goalq_planner.strategies.planner_options import PlannerOptions


def make_patch(
    goal_context: GoalContext,
    state: PlanState,
    inputs: StepInputs,
    call_model: ModelCall,
    revisions: Sequence[Revision] = (),
    advice: str | None = None,
    *,
    for_message: bool = False,
    would_undo: Sequence[SideEffect] = (),
) -> Patch:
    """Ask the replanner for a valid patch that handles all of `state.failures`. `advice` is a person's.

    `for_message` also has it hold every pending step against a new message. `would_undo` are the
    writes that are undone if it gives up.
    """
    shown, tools = as_shown(state), _tools_to_show(goal_context, state)
    wider = wider_cause(state, revisions)
    only_message = for_message and not (state.failures or revisions)
    requests = [f"{asked.step}: {asked.reason}" for asked in revisions]
    undos = [f"- {effect.tool} {dumps(effect.args)}" for effect in would_undo]

    def closing(max_chars: int) -> list[str]:
        return [
            section(
                "Completed steps that ask for steps to be added or removed, if you agree",
                listing(requests, max_chars // 6, "requests"),
            ),
            section("Giving up undoes these actions", listing(undos, max_chars // 8, "actions")),
            section("The user advises", clip(advice or "", max_chars // 6)),
            f"{wider} {instructions('replan_rest')}"
            if wider
            else ""
            if only_message
            else instructions("replan_locally"),
            instructions("replan_message") if for_message else "",
        ]

    situation = ReplanPrompt(shown, inputs, everything=bool(wider) or for_message)
    accept = partial(_accepted, state, shown, goal_context.toolbox)
    return _ask(goal_context, tools, shown, situation, closing, accept, call_model)


def make_addition(
    goal_context: GoalContext,
    state: PlanState,
    inputs: StepInputs,
    call_model: ModelCall,
    missing: Sequence[str],
) -> Patch:
    """Return a checked patch that only adds steps, for the things that a finished plan left `missing`."""
    tools = likely_tools(goal_context.toolbox, "\n".join([*missing, goal_context.goal]))

    def closing(max_chars: int) -> list[str]:
        named = listing([f"- {name}" for name in missing], max_chars // 6, "things")
        return [section("Still missing", named), instructions("replan_missing")]

    accept = partial(_accepted_addition, state, goal_context.toolbox)
    return _ask(
        goal_context, tools, state, ReplanPrompt(as_shown(state), inputs), closing, accept, call_model
    )


def _ask(
    goal_context: GoalContext,
    tools: Toolbox,
    state: PlanState,
    situation: ReplanPrompt,
    closing: Callable[[int], list[str]],
    accept: Callable[[Patch], Patch],
    call_model: ModelCall,
) -> Patch:
    with_code = any(step.code for step in state.steps.values())
    request = StructuredRequest(
        role="replanner",
        wanted="patch",
        prompt=partial(_prompt, goal_context, tools, with_code, situation, closing),
        read=partial(read_patch, toolbox=goal_context.toolbox),
        error_code="invalid_patch",
        schema=patch_schema(tools, with_code=with_code),
    )
    if with_code or any(step.for_each or step.when for step in state.steps.values()):
        request = PlannerOptions().offered_in(request)

    def seen() -> list[str]:
        return [*situation.sections(DEFAULT_CHARS), *closing(DEFAULT_CHARS)]

    return ask_until_valid(checked(request, goal_context, call_model, accept, state.steps, seen), call_model)


def _tools_to_show(goal_context: GoalContext, state: PlanState) -> Toolbox:
    """Return the tools that the goal most likely needs, and those that its plan calls."""
    errors = [clip(state.errors.get(name, ""), 500) for name in state.failures[:10]]
    likely = likely_tools(goal_context.toolbox, "\n".join([goal_context.topic, *errors]))
    used = (name for step in state.steps.values() for name in (step.tool, *(step.tools or ())) if name)
    return goal_context.toolbox.only({*likely.tools, *used})


def _prompt(
    goal_context: GoalContext,
    tools: Toolbox,
    with_code: bool,
    situation: ReplanPrompt,
    request: Callable[[int], list[str]],
    max_chars: int,
) -> list[ChatMessage]:
    return conversation(
        [
            instructions("replanner"),
            instructions("steps"),
            instructions("code") * with_code,
            tool_list(tools, max_chars, len(goal_context.toolbox.tools)),
        ],
        [
            recalled(goal_context, max_chars, "lesson"),
            *about_goal(goal_context, max_chars),
            effects_so_far(goal_context.effects, max_chars),
            *situation.sections(max_chars),
            *request(max_chars),
        ],
    )


def _accepted_addition(state: PlanState, toolbox: Toolbox, written: Patch) -> Patch:
    done = [step for name, step in state.steps.items() if state.statuses[name] == "completed"]
    patch = Patch(steps=normalise_patch(written, state).steps)
    repeated = [step.id for step in patch.steps if any(map(step.same_work, done))]
    if len(repeated) == len(patch.steps):
        raise JobFailed("gave_up", "The replanner found no step to add.")
    faults = [f"Step {name!r} repeats a completed step. Leave it out." for name in repeated]
    if faults := faults + [fault.message for fault in check_patch(patch, state, toolbox)]:
        raise _invalid(faults)
    return patch


def _accepted(state: PlanState, shown: PlanState, toolbox: Toolbox, written: Patch) -> Patch:
    patch = without_orphans(normalise_patch(written, shown), state)
    faults = [*_neglected(patch, state), *_futile(patch, state)]
    patch = relink_parents(patch, state)
    faults += (fault.message for fault in check_patch(patch, state, toolbox))
    if repeats_a_failed_patch(patch, state):
        faults.append("The same patch was tried before, and failed. Do something else, or give up.")
    if faults:
        raise _invalid(faults)
    return patch


def _invalid(messages: Sequence[str]) -> InvalidPlan:
    return InvalidPlan([Fault("bad_patch", None, message) for message in messages])


def _futile(patch: Patch, state: PlanState) -> Iterator[str]:
    ran = [state.steps[name] for name, code in state.error_codes.items() if code == "no_json_form"]
    for step in patch.steps:
        if step.tool and any(map(step.same_work, ran)):
            yield f"Step {step.id!r} repeats a call that ran, and whose result cannot be kept. Do without it."


def _neglected(patch: Patch, state: PlanState) -> Iterator[str]:
    """The failures that the patch neither touches nor works around."""
    touched = {step.id for step in patch.steps}.union(patch.remove)
    waiting = [step for name, step in state.steps.items() if state.statuses[name] in ("pending", "blocked")]
    awaited = {name for step in waiting for name in step.required}
    rewired = {name for step in waiting if step.id in touched for name in step.required}
    stand_ins = new_last_steps(patch, state)
    for name in state.failures:
        if name in touched or name in rewired:
            continue
        if stand_ins and name not in awaited:
            stand_ins.pop()
        else:
            yield f"The patch does nothing about the failed step {name!r}: replace it, remove it, or give up."
