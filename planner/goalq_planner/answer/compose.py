"""A goal's answer, from the results of its last steps."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from goalq.model.calls import Message, ModelCall
from goalq.plan.state import PlanState
from goalq.serialization.json_schema import mismatches
from goalq_planner.parsing.results import read_result_text
from goalq_planner.prompting import step_results
from goalq_planner.prompting.goal_context import GoalContext, StepInputs
from goalq_planner.prompting.sections import about_goal, conversation, instructions, section, shape
from goalq_planner.prompting.structured_output import InvalidReply, StructuredRequest, ask_until_valid
from goalq_planner.prompting.summarise import reduce_texts
from goalq_planner.prompting.truncate import DEFAULT_CHARS, listing

LONGEST_RESULT = 8 * DEFAULT_CHARS
"""How much of one result an `answer` call reads. All of 10 MB would cost hundreds of calls."""


def last_steps(state: PlanState) -> list[str]:
    """The steps whose results make the answer, in the plan's order."""
    live = [state.steps[name] for name in _live(state)]
    needed = {name for step in live for name in (*step.depends_on, *step.soft_depends_on)}
    # What came before a skipped step also came before the soft dependant that went on without it.
    not_taken = set(state.not_taken)
    while passed := not_taken & needed:
        not_taken -= passed
        for step in (state.steps[name] for name in passed):
            needed.update(step.depends_on, step.soft_depends_on)
    return [step.id for step in live if step.id not in needed and step.parent is None]


def make_answer(brief: GoalContext, state: PlanState, inputs: StepInputs, ask: ModelCall) -> Any:
    last = last_steps(state)
    if len(last) > 1 and any(state.steps[name].task for name in _live(state)):
        return _written(brief, state, inputs, last, ask)
    results = {name: inputs.results[name] if _completed(state, name) else None for name in last}
    answer = results if len(last) > 1 else next(iter(results.values()), None)
    if brief.output_schema is None or not mismatches(answer, brief.output_schema):
        return answer
    if isinstance(answer, str):
        value, faults = read_result_text(answer, brief.output_schema)
        if not faults:
            return value
    return _written(brief, state, replace(inputs, results=results), last, ask)


def _live(state: PlanState) -> list[str]:
    """Every step but the skipped ones and the failures that a patch worked round."""
    kept = [step for name, step in state.steps.items() if state.statuses[name] != "skipped"]
    # A soft dependant goes on without a failed step, which then still stands between its neighbours.
    tolerated = {name for step in kept for name in step.soft_depends_on}.union(state.failures)
    return [s.id for s in kept if state.statuses[s.id] != "failed" or s.optional or s.id in tolerated]


def _completed(state: PlanState, name: str) -> bool:
    return state.statuses[name] == "completed"


def _written(
    brief: GoalContext, state: PlanState, inputs: StepInputs, last: list[str], ask: ModelCall
) -> Any:
    results = [
        step_results.completed(name, inputs, LONGEST_RESULT) for name in last if _completed(state, name)
    ]
    failures = [
        step_results.whole([step_results.failed(name, state.errors.get(name, "no reason recorded"), inputs)])
        for name in _live(state)
        if state.statuses[name] == "failed"
    ]
    schema = brief.output_schema
    question = StructuredRequest(
        role="answer",
        wanted="answer",
        prompt=partial(_prompt, brief, _fitted(results, brief.goal, ask), failures),
        read=partial(_read, schema),
        error_code="bad_output",
        # Endpoints take only an object at a schema's root.
        schema=schema if schema and schema.get("type") == "object" else None,
    )
    return ask_until_valid(question, ask)


def _fitted(results: list[step_results.StepResult], goal: str, ask: ModelCall) -> Callable[[int], str]:
    """Gives the results in any room. A reduction is paid for once, and a smaller one starts from it."""
    text = step_results.whole(results)
    texts = [result.titled() for result in results]

    def within(room: int) -> str:
        nonlocal text, texts
        if len(text) > room:
            text = reduce_texts(texts, goal, "answer", ask, room)
            texts = [("notes", text)]
        return text

    return within


def _prompt(
    brief: GoalContext, results: Callable[[int], str], failures: list[str], room: int
) -> list[Message]:
    return conversation(
        [instructions("answer")],
        [
            *about_goal(brief, room),
            section("Results", results(room) or "none"),
            section("Failed steps", listing(failures, room // 6, "failed steps")),
            shape("Reply with JSON that fits this schema", brief.output_schema, room),
        ],
    )


def _read(schema: dict[str, Any] | None, content: str) -> Any:
    value, faults = read_result_text(content, schema)
    if faults:
        raise InvalidReply(*faults)
    return value
