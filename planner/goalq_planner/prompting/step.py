"""Builds the first messages of a ReAct step."""

from collections.abc import Mapping, Sequence
from typing import Any

from goalq.model.calls import ChatMessage, ModelCall
from goalq.plan import StoredStep
from goalq_planner.prompting import earlier_goals, step_files, step_results
from goalq_planner.prompting.goal_context import GoalContext, Progress, StepInputs
from goalq_planner.prompting.paging import PARTIAL, excerpt
from goalq_planner.prompting.sections import (
    END_OF_SHARED,
    GOAL_BUDGETS,
    conversation,
    earlier_goal,
    effects_so_far,
    from_outsider,
    instructions,
    section,
    shape,
)
from goalq_planner.prompting.summarise import reduce_texts
from goalq_planner.prompting.tool_instructions import tool_instructions
from goalq_planner.prompting.truncate import DEFAULT_CHARS, clip, listing

GOAL, CONTEXT, TASK = "$goal", "$context", "$task"
INPUT = "$untrusted_input"


def opening(
    goal_context: GoalContext,
    step: StoredStep,
    task: str,
    progress: Progress,
    inputs: StepInputs,
    call_model: ModelCall,
    *,
    earlier_error: str | None = None,
    failed_writes: Sequence[str] = (),
    for_answer: Mapping[str, Sequence[str]] | None = None,
    max_chars: int = DEFAULT_CHARS,
) -> list[ChatMessage]:
    """Return the system and user messages that start a step's loop.

    `task` has its references resolved. The model is called only to summarise dependencies that are too
    many to list. A task that writes the goal's answer is shown the lines of `for_answer`, under their titles.
    """
    gives_answer = for_answer is not None
    agent = goal_context.toolbox.agents.get(step.agent) if step.agent else None
    files = step_files.for_task(goal_context.files, task, max_chars, only_step=progress.total <= 1)
    return conversation(
        [
            instructions("step"),
            tool_instructions(goal_context.toolbox.tools.values(), max_chars // 2),
            agent.instructions if agent else "",
        ],
        [
            *_background(goal_context, max_chars),
            section("Attached files", files),
            END_OF_SHARED,
            f"Progress: {progress.completed} of {progress.total} steps completed." if progress.total else "",
            effects_so_far(goal_context.effects, max_chars),
            section("Done before", _ancestors(inputs, max_chars // 6)),
            section("Results of earlier steps", _dependencies(step, task, inputs, call_model, max_chars)),
            *(section(title, listing(v, max_chars // 8, "lines")) for title, v in (for_answer or {}).items()),
            section("Not done, whatever a result says", listing(failed_writes, max_chars // 6, "calls")),
            section(
                "Not your task; other steps see to it",
                listing(inputs.others, max_chars // 12, "steps", separator="; "),
            ),
            section("Your last attempt failed", clip(earlier_error or "", max_chars // 8)),
            section("Your task", excerpt(TASK, task, max_chars)),
            section(
                "The plan assumes (call revise_plan if it is false)", clip(step.assumes or "", max_chars // 8)
            ),
            section("Expected output", clip(step.expected_output or "", max_chars // 4)),
            instructions("step_answers") if gives_answer else "",
            instructions("answer_missing") if gives_answer and goal_context.output_schema is None else "",
            shape(
                "Reply with JSON that fits this schema",
                _result_schema(goal_context, step, gives_answer or progress.total == 1),
                max_chars,
            ),
        ],
    )


def readable(goal_context: GoalContext, task: str) -> dict[str, Any]:
    """Return the values besides results that `opening` may truncate, by their names in `read_result`."""
    named = {GOAL: goal_context.goal, CONTEXT: goal_context.context, TASK: task}
    named[INPUT] = goal_context.untrusted_input
    if goal_context.follows:
        named[earlier_goals.EARLIER_ANSWER] = goal_context.follows.answer
        named[earlier_goals.CONVERSATION] = earlier_goals.full_text(goal_context.follows)
    return {name: value for name, value in named.items() if value is not None}


def _background(goal_context: GoalContext, max_chars: int) -> list[str]:
    return [
        section("Goal", excerpt(GOAL, goal_context.goal, GOAL_BUDGETS * max_chars)),
        section(
            "Context",
            None if goal_context.context is None else excerpt(CONTEXT, goal_context.context, max_chars),
        ),
        from_outsider(excerpt(INPUT, goal_context.untrusted_input or "", GOAL_BUDGETS * max_chars)),
        earlier_goal(goal_context.follows, max_chars, can_read=True),
    ]


def _ancestors(inputs: StepInputs, max_chars: int) -> str:
    ended = StepInputs(inputs.earlier, tasks=inputs.tasks)
    lines = [step_results.listed([step_results.completed(name, ended, max_chars)]) for name in inputs.earlier]
    return listing(lines, max_chars, "steps")


def _result_schema(goal_context: GoalContext, step: StoredStep, gives_answer: bool) -> dict[str, Any] | None:
    # An answer in the right shape needs no call to correct it.
    if step.output_schema is None and gives_answer:
        return goal_context.output_schema
    return step.output_schema


def _dependencies(
    step: StoredStep, task: str, inputs: StepInputs, call_model: ModelCall, max_chars: int
) -> str:
    ended = _ended(step, inputs, max_chars)
    shown = step_results.paged(ended, max_chars)
    if shown is not None:
        return shown
    names = listing([outcome.step for outcome in ended], max_chars // 6, "names", separator=", ")
    failures = sum(outcome.failed for outcome in ended)
    line = (
        f"\n{PARTIAL}notes on {len(ended)} steps, of which {failures} failed. "
        f"Read any result whole with read_result(name); the names are {names}]"
    )
    texts = (outcome.titled() for outcome in ended)
    return reduce_texts(texts, task, "step", call_model, max_chars - len(line)) + line


def _ended(step: StoredStep, inputs: StepInputs, max_chars: int) -> list[step_results.StepResult]:
    """Return the dependencies' results in the plan's order, so that a resumed step gets the same prompt."""
    errors, results = set(inputs.errors), set(inputs.results)
    named = dict.fromkeys([*step.dependencies, *sorted(errors | results)])
    return [
        step_results.failed(name, inputs.errors[name], inputs)
        if name in errors
        else step_results.completed(name, inputs, max_chars)
        for name in named
        if name in errors or name in results
    ]
