"""A goal's answer, from the results of its last steps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from goalq.model.calls import ChatMessage, ModelCall
from goalq.plan import Step
from goalq.plan.state import PlanState
from goalq.serialization.json_schema import mismatches
from goalq_planner.answer.missing import split_missing
from goalq_planner.answer.superseded import superseded
from goalq_planner.answer.unused_values import unused_values
from goalq_planner.parsing.results import read_result_text
from goalq_planner.planning.whole_goal import is_whole_goal
from goalq_planner.prompting import step_results
from goalq_planner.prompting.goal_context import GoalContext, StepInputs
from goalq_planner.prompting.sections import (
    about_goal,
    conversation,
    examples,
    instructions,
    section,
    shape,
)
from goalq_planner.prompting.structured_output import InvalidReply, StructuredRequest, ask_until_valid
from goalq_planner.prompting.summarise import reduce_texts
from goalq_planner.prompting.truncate import DEFAULT_CHARS, listing

LONGEST_RESULT = 8 * DEFAULT_CHARS
"""How much of one result an `answer` call reads. All of 10 MB would cost hundreds of calls."""
LONGEST_EARLIER_RESULT = 2_000
"""How much it reads of a result that a later step has already worked on."""


@dataclass(frozen=True)
class Answer:
    """A goal's answer, and the things that the goal asks for and no step provided."""

    value: Any
    missing: Sequence[str] = ()


def last_steps(state: PlanState) -> list[str]:
    """The steps whose results make the answer, in the plan's order."""
    live = [state.steps[name] for name in _live(state)]
    needed = {name for step in live for name in step.dependencies}
    # What came before a skipped step also came before the soft dependant that went on without it.
    not_taken = set(state.not_taken)
    while passed := not_taken & needed:
        not_taken -= passed
        for step in (state.steps[name] for name in passed):
            needed.update(step.dependencies)
    last = [step.id for step in live if step.id not in needed and step.parent is None]
    unused = superseded(state)
    return [name for name in last if name not in unused] or last


def answers_alone(steps: Sequence[Step], last: Sequence[str]) -> bool:
    """Whether the one last step's result is the answer, though the steps serve things that the goal asks for.

    That holds for a plan's only task, for a loop that took over the goal, and for a text that a strategy
    worked on, which a second writing could only make worse.
    """
    step = next((step for step in steps if [step.id] == list(last)), None)
    if step is None or step.task is None or step.for_each is not None:
        return False
    return len(steps) == 1 or is_whole_goal(step) or step.strategy not in (None, "auto", "react")


def result_is_answer(state: PlanState, step_id: str) -> bool:
    """Whether this step's result would be the answer with no further call, if the goal has no schema."""
    last = last_steps(state)
    return last == [step_id] and not _is_checked(state, last)


def make_answer(
    goal_context: GoalContext, state: PlanState, inputs: StepInputs, call_model: ModelCall
) -> Answer:
    """Return the answer. A model writes it only if it has several results to join, or a shape to reach."""
    last = last_steps(state)
    steps = _top_level(state)
    if _is_checked(state, last):
        replaced = _replaced(state)
        return _written(
            goal_context,
            state,
            inputs,
            [s.id for s in steps if s.id not in replaced],
            call_model,
            checks=True,
        )
    if len(last) > 1 and any(state.steps[name].task for name in _live(state)):
        return _written(goal_context, state, inputs, last, call_model)
    results = {name: inputs.results[name] if _completed(state, name) else None for name in last}
    answer = results if len(last) > 1 else next(iter(results.values()), None)
    if goal_context.output_schema is None or not mismatches(answer, goal_context.output_schema):
        return Answer(answer)
    if isinstance(answer, str):
        value, faults = read_result_text(answer, goal_context.output_schema)
        if not faults:
            return Answer(value)
    return _written(goal_context, state, replace(inputs, results=results), last, call_model)


def _top_level(state: PlanState) -> Sequence[Step]:
    return [step for name in _live(state) if (step := state.steps[name]).parent is None]


def _is_checked(state: PlanState, last: Sequence[str]) -> bool:
    # A child step serves its parent's task, which may be part of a plan that a person gave.
    has_asks = any(step.serves and step.parent is None for step in state.steps.values())
    return has_asks and not answers_alone(_top_level(state), last)


def _replaced(state: PlanState) -> set[str]:
    """Return the steps that a patch stopped using, and whose tool it called anew."""
    called_anew = {
        step.tool for step in state.steps.values() if step.author == "replanner" and not step.serves
    }
    return {name for name in superseded(state) if state.steps[name].tool in called_anew}


def _live(state: PlanState) -> list[str]:
    """Every step but the skipped ones and the failures that a patch worked round."""
    kept = [step for name, step in state.steps.items() if state.statuses[name] != "skipped"]
    # A soft dependant goes on without a failed step, which then still stands between its neighbours.
    tolerated = {name for step in kept for name in step.soft_depends_on}.union(state.failures)
    return [s.id for s in kept if state.statuses[s.id] != "failed" or s.optional or s.id in tolerated]


def _completed(state: PlanState, name: str) -> bool:
    return state.statuses[name] == "completed"


def _written(
    goal_context: GoalContext,
    state: PlanState,
    inputs: StepInputs,
    names: list[str],
    call_model: ModelCall,
    *,
    checks: bool = False,
) -> Answer:
    """Have a model write the answer from these steps' results. With `checks`, it names what is missing."""
    last = set(last_steps(state))
    results = [
        step_results.completed(name, inputs, LONGEST_RESULT if name in last else LONGEST_EARLIER_RESULT)
        for name in names
        if _completed(state, name)
    ]
    failures = [
        step_results.listed([step_results.failed(name, state.errors.get(name, "no reason recorded"), inputs)])
        for name in _live(state)
        if state.statuses[name] == "failed"
    ]
    skipped = (
        [step.serves for name in state.not_taken if (step := state.steps[name]).serves] if checks else []
    )
    schema = goal_context.output_schema
    # A reply that must be JSON has no place for the lines that name what is missing.
    checks = checks and schema is None
    unused = unused_values(goal_context.goal, list(state.steps.values())) if checks else []
    fitted = _fitted(results, goal_context.goal, call_model)
    request = StructuredRequest(
        role="answer",
        wanted="answer",
        prompt=partial(_prompt, goal_context, fitted, failures, skipped, unused, checks),
        read=partial(_read_checked, results) if checks else partial(_read, schema),
        error_code="bad_output",
        writes_answer=True,
        # Endpoints take only an object at a schema's root.
        schema=schema if schema and schema.get("type") == "object" else None,
    )
    return ask_until_valid(request, call_model)


def _fitted(results: list[step_results.StepResult], goal: str, call_model: ModelCall) -> Callable[[int], str]:
    """Return a function that fits the results to a budget. A smaller summary starts from the last one."""
    text = step_results.listed(results)
    texts = [result.titled() for result in results]

    def within(max_chars: int) -> str:
        nonlocal text, texts
        if len(text) > max_chars:
            text = reduce_texts(texts, goal, "answer", call_model, max_chars)
            texts = [("notes", text)]
        return text

    return within


def _prompt(
    goal_context: GoalContext,
    results: Callable[[int], str],
    failures: list[str],
    skipped: list[str],
    unused: list[str],
    checks: bool,
    max_chars: int,
) -> list[ChatMessage]:
    return conversation(
        [instructions("answer"), instructions("answer_missing") if checks else ""],
        [
            *about_goal(goal_context, max_chars),
            section("Results", results(max_chars) or "none"),
            section("Failed steps", listing(failures, max_chars // 6, "failed steps")),
            section(
                "Not needed, since their condition was false", listing(skipped, max_chars // 12, "steps")
            ),
            section(instructions("unused_values"), ", ".join(unused)),
            shape("Reply with JSON that fits this schema", goal_context.output_schema, max_chars),
        ],
        # A small model answers in the language of its examples.
        examples("answer_examples_zh" if goal_context.is_chinese else "answer_examples") if checks else (),
    )


def _read(schema: dict[str, Any] | None, content: str) -> Answer:
    value, faults = read_result_text(content, schema)
    if faults:
        raise InvalidReply(*faults)
    return Answer(value)


def _read_checked(results: list[step_results.StepResult], content: str) -> Answer:
    return Answer(*split_missing(content, "\n".join(result.text for result in results)))
