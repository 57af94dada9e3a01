"""Failed steps become a patch."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from goalq.errors import JobFailed
from goalq.model.calls import ChatMessage, ModelCall
from goalq.plan import Patch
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
    goal_context: GoalContext,
    state: PlanState,
    inputs: StepInputs,
    call_model: ModelCall,
    revisions: Sequence[Revision] = (),
    advice: str | None = None,
) -> Patch:
    """Ask the replanner for a valid patch that handles all of `state.failures`. `advice` is a person's."""
    shown, tools = as_shown(state), _tools_to_show(goal_context, state)
    wider = wider_cause(state, revisions)
    requests = [f"{asked.step}: {asked.reason}" for asked in revisions]

    def closing(max_chars: int) -> list[str]:
        return [
            section(
                "Completed steps that ask for steps to be added or removed, if you agree",
                listing(requests, max_chars // 6, "requests"),
            ),
            section("The user advises", clip(advice or "", max_chars // 6)),
            f"{wider} {instructions('replan_rest')}" if wider else instructions("replan_locally"),
        ]

    request = StructuredRequest(
        role="replanner",
        wanted="patch",
        prompt=partial(
            _prompt, goal_context, tools, ReplanPrompt(shown, inputs, everything=bool(wider)), closing
        ),
        read=partial(_checked, state, shown, goal_context),
        error_code="invalid_patch",
        schema=patch_schema(tools),
    )
    if any(step.for_each or step.when for step in state.steps.values()):
        request = PlannerOptions().offered_in(request)
    return ask_until_valid(request, call_model)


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

    request = StructuredRequest(
        role="replanner",
        wanted="patch",
        prompt=partial(_prompt, goal_context, tools, ReplanPrompt(as_shown(state), inputs), closing),
        read=partial(_checked_addition, state, goal_context),
        error_code="invalid_patch",
        schema=patch_schema(tools),
    )
    return ask_until_valid(request, call_model)


def _tools_to_show(goal_context: GoalContext, state: PlanState) -> Toolbox:
    """Return the tools that the goal most likely needs, and those that its plan calls."""
    errors = [clip(state.errors.get(name, ""), 500) for name in state.failures[:10]]
    likely = likely_tools(goal_context.toolbox, "\n".join([goal_context.topic, *errors]))
    return goal_context.toolbox.only(
        {*likely.tools, *(step.tool for step in state.steps.values() if step.tool)}
    )


def _prompt(
    goal_context: GoalContext,
    tools: Toolbox,
    situation: ReplanPrompt,
    request: Callable[[int], list[str]],
    max_chars: int,
) -> list[ChatMessage]:
    return conversation(
        [
            instructions("replanner"),
            instructions("steps"),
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


def _read(content: str, shown: PlanState, goal_context: GoalContext) -> Patch:
    patch = read_patch(content, goal_context.toolbox)
    steps = with_sound_references(patch.steps, goal_context, shown.steps)
    return normalise_patch(Patch(steps=steps, remove=patch.remove), shown)


def _checked_addition(state: PlanState, goal_context: GoalContext, content: str) -> Patch:
    done = [step for name, step in state.steps.items() if state.statuses[name] == "completed"]
    patch = Patch(steps=_read(content, state, goal_context).steps)
    repeated = [step.id for step in patch.steps if any(map(step.same_work, done))]
    if len(repeated) == len(patch.steps):
        raise JobFailed("gave_up", "The replanner found no step to add.")
    faults = [f"Step {name!r} repeats a completed step. Leave it out." for name in repeated]
    if faults := faults + [fault.message for fault in check_patch(patch, state, goal_context.toolbox)]:
        raise InvalidReply(*faults)
    return patch


def _checked(state: PlanState, shown: PlanState, goal_context: GoalContext, content: str) -> Patch:
    patch = without_orphans(_read(content, shown, goal_context), state)
    faults = [*_neglected(patch, state), *_futile(patch, state)]
    patch = relink_parents(patch, state)
    faults += (fault.message for fault in check_patch(patch, state, goal_context.toolbox))
    if repeats_a_failed_patch(patch, state):
        faults.append("The same patch was tried before, and failed. Do something else, or give up.")
    if faults:
        raise InvalidReply(*faults)
    return patch


def _futile(patch: Patch, state: PlanState) -> Iterator[str]:
    ran = [state.steps[name] for name, code in state.error_codes.items() if code == "no_json_form"]
    for step in patch.steps:
        if step.tool and any(map(step.same_work, ran)):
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
