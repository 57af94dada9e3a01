"""The first messages of a ReAct step."""

from typing import Any

from goalq.model.calls import Message, ModelCall
from goalq.plan import StoredStep
from goalq_planner.prompting import earlier_goals, step_files, step_results
from goalq_planner.prompting.goal_context import GoalContext, Progress, StepInputs
from goalq_planner.prompting.paging import PARTIAL, excerpt
from goalq_planner.prompting.sections import (
    GOAL_ROOMS,
    conversation,
    earlier_goal,
    effects_so_far,
    instructions,
    section,
    shape,
)
from goalq_planner.prompting.summarise import reduce_texts
from goalq_planner.prompting.tool_instructions import tool_instructions
from goalq_planner.prompting.truncate import DEFAULT_CHARS, clip, listing

GOAL, CONTEXT, TASK = "$goal", "$context", "$task"


def opening(
    brief: GoalContext,
    step: StoredStep,
    task: str,
    progress: Progress,
    inputs: StepInputs,
    ask: ModelCall,
    *,
    earlier_error: str | None = None,
    room: int = DEFAULT_CHARS,
) -> list[Message]:
    """`task` has its references resolved. `ask` is used only if the dependencies are too many to list."""
    agent = brief.toolbox.agents.get(step.agent) if step.agent else None
    return conversation(
        [
            instructions("step"),
            tool_instructions(brief.toolbox.tools.values(), room // 2),
            agent.instructions if agent else "",
        ],
        [
            *_background(brief, room),
            section("Attached files", step_files.for_task(brief.files, task, room)),
            f"Progress: {progress.completed} of {progress.total} steps completed." if progress.total else "",
            effects_so_far(brief.effects, room),
            section("Done before", _ancestors(inputs, room // 6)),
            section("Results of earlier steps", _dependencies(step, task, inputs, ask, room)),
            section(
                "Not your task; other steps see to it",
                listing(inputs.others, room // 12, "steps", separator="; "),
            ),
            section("Your last attempt failed", clip(earlier_error or "", room // 8)),
            section("Your task", excerpt(TASK, task, room)),
            section(
                "The plan assumes (call revise_plan if it is false)", clip(step.assumes or "", room // 8)
            ),
            section("Expected output", clip(step.expected_output or "", room // 4)),
            shape("Reply with JSON that fits this schema", _result_schema(brief, step, progress), room),
        ],
    )


def readable(brief: GoalContext, task: str) -> dict[str, Any]:
    """What `opening` may show in part besides results, by the names that `read_result` must know."""
    named = {GOAL: brief.goal, CONTEXT: brief.context, TASK: task}
    if brief.follows:
        named[earlier_goals.EARLIER_ANSWER] = brief.follows.answer
        named[earlier_goals.CONVERSATION] = earlier_goals.whole(brief.follows)
    return {name: value for name, value in named.items() if value is not None}


def _background(brief: GoalContext, room: int) -> list[str]:
    return [
        section("Goal", excerpt(GOAL, brief.goal, GOAL_ROOMS * room)),
        section("Context", None if brief.context is None else excerpt(CONTEXT, brief.context, room)),
        earlier_goal(brief.follows, room, can_read=True),
    ]


def _ancestors(inputs: StepInputs, room: int) -> str:
    ended = StepInputs(inputs.earlier, tasks=inputs.tasks)
    lines = [step_results.whole([step_results.completed(name, ended, room)]) for name in inputs.earlier]
    return listing(lines, room, "steps")


def _result_schema(brief: GoalContext, step: StoredStep, progress: Progress) -> dict[str, Any] | None:
    # A plan's only step writes the answer; in the right shape, it needs no call to correct it.
    if step.output_schema is None and progress.total == 1:
        return brief.output_schema
    return step.output_schema


def _dependencies(step: StoredStep, task: str, inputs: StepInputs, ask: ModelCall, room: int) -> str:
    ended = _ended(step, inputs, room)
    shown = step_results.paged(ended, room)
    if shown is not None:
        return shown
    names = listing([outcome.step for outcome in ended], room // 6, "names", separator=", ")
    failures = sum(outcome.failed for outcome in ended)
    line = (
        f"\n{PARTIAL}notes on {len(ended)} steps, of which {failures} failed. "
        f"Read any result whole with read_result(name); the names are {names}]"
    )
    texts = (outcome.titled() for outcome in ended)
    return reduce_texts(texts, task, "step", ask, room - len(line)) + line


def _ended(step: StoredStep, inputs: StepInputs, room: int) -> list[step_results.StepResult]:
    """In the plan's order, whatever order the store gives, so that a resumed step asks the same."""
    errors, results = set(inputs.errors), set(inputs.results)
    named = dict.fromkeys([*step.depends_on, *step.soft_depends_on, *sorted(errors | results)])
    return [
        step_results.failed(name, inputs.errors[name], inputs)
        if name in errors
        else step_results.completed(name, inputs, room)
        for name in named
        if name in errors or name in results
    ]
