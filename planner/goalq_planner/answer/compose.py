"""A goal's answer, from the results of its last steps."""

from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from goalq.goal.expect import RecordedCall
from goalq.model.calls import ChatMessage, ModelCall
from goalq.plan import Step, StoredStep
from goalq.plan.references import ITEM, referenced
from goalq.plan.state import PlanState
from goalq.serialization.json_codec import as_text, dumps
from goalq.serialization.json_schema import mismatches
from goalq.tools.toolbox import Toolbox
from goalq_planner.answer.missing import split_missing
from goalq_planner.answer.superseded import superseded
from goalq_planner.answer.unread_items import unread_results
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
from goalq_planner.prompting.truncate import DEFAULT_CHARS, label, listing

LONGEST_RESULT = 8 * DEFAULT_CHARS
"""How much of one result an `answer` call reads. All of 10 MB would cost hundreds of calls."""
LONGEST_EARLIER_RESULT = 2_000
"""How much it reads of a result that a later step has already worked on."""


@dataclass(frozen=True)
class Answer:
    """A goal's answer or a step's result, with what it lacks."""

    value: Any
    missing: Sequence[str] = ()
    """What the model says that no step provided. More steps may cure that."""
    unread: Sequence[str] = ()
    """The items that the model was not shown."""
    cause: str | None = None
    """For a goal that lacks something: a code for why, under which it is totalled."""


@dataclass(frozen=True)
class Record:
    """What the steps really did, which their results may not tell."""

    calls: Callable[[], Iterable[tuple[str, RecordedCall]]] = tuple
    """Reads each call, after its step's id."""
    shortfalls: Sequence[str] = ()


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


def answering_task(state: PlanState) -> str | None:
    """Return the plan's one task if it follows all the other steps, and so can write the answer."""
    last = last_steps(state)
    tasks = [step for step in top_level(state) if step.task]
    if [task.id for task in tasks] != last or len(last) != 1 or not _is_checked(state, last):
        return None
    task = tasks[0]
    return None if task.expand or task.for_each is not None or task.output_schema is not None else task.id


def make_answer(
    goal_context: GoalContext,
    state: PlanState,
    inputs: StepInputs,
    call_model: ModelCall,
    record: Record | None = None,
    *,
    answered_by: str | None = None,
) -> Answer:
    """Return the answer. A model writes it only if it has several results to join, or a shape to reach.

    `answered_by` is a task that was told to write it.
    """
    last, record = last_steps(state), record or Record()
    written = partial(_written, goal_context, state, call_model, record)
    told = inputs.results.get(answered_by) if answered_by else None
    went_well = not record.shortfalls and "failed" not in state.statuses.values()
    stands = isinstance(told, str) and "MISSING" not in told and went_well
    if _is_checked(state, last) and not stands:
        replaced = _replaced(state)
        return written(inputs, [step.id for step in top_level(state) if step.id not in replaced], checks=True)
    if len(last) > 1 and any(state.steps[name].task for name in _live(state)):
        return written(inputs, last)
    results = {name: inputs.results[name] if _completed(state, name) else None for name in last}
    answer = results if len(last) > 1 else next(iter(results.values()), None)
    if goal_context.output_schema is None or not mismatches(answer, goal_context.output_schema):
        return Answer(answer)
    if isinstance(answer, str):
        value, faults = read_result_text(answer, goal_context.output_schema)
        if not faults:
            return Answer(value)
    return written(replace(inputs, results=results), last)


def top_level(state: PlanState) -> Sequence[Step]:
    """Return the steps that count towards the answer, without their children."""
    return [step for name in _live(state) if (step := state.steps[name]).parent is None]


def _is_checked(state: PlanState, last: Sequence[str]) -> bool:
    # A child step serves its parent's task, which may be part of a plan that a person gave.
    has_asks = any(step.serves and step.parent is None for step in state.steps.values())
    return has_asks and not answers_alone(top_level(state), last)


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
    call_model: ModelCall,
    record: Record,
    inputs: StepInputs,
    names: list[str],
    *,
    checks: bool = False,
) -> Answer:
    """Have a model write the answer from these steps' results. With `checks`, it names what is missing."""
    read = worked_on((step for step in state.steps.values() if _completed(state, step.id)), state.steps)
    results = [
        step_results.completed(name, inputs, LONGEST_EARLIER_RESULT if name in read else LONGEST_RESULT)
        for name in names
        if _completed(state, name)
    ]
    unread = unread_results(results, inputs, read)
    failures = [
        step_results.listed([step_results.failed(name, state.errors.get(name, "no reason recorded"), inputs)])
        for name in _live(state)
        if state.statuses[name] == "failed"
    ]
    notes = {
        **calls_and_tools(goal_context.toolbox, record),
        "Failed steps": failures,
        "Not done, whatever a result says": [f"- {each}" for each in (*record.shortfalls, *unread)],
        "Not needed, since their condition was false": _ruled_out(state) if checks else [],
    }
    schema = goal_context.output_schema
    # A reply that must be JSON has no place for the lines that name what is missing.
    checks = checks and schema is None
    request = StructuredRequest(
        role="answer",
        wanted="answer",
        prompt=partial(_prompt, goal_context, _fitted(results, goal_context.goal, call_model), notes, checks),
        read=partial(_read_checked, results) if checks else partial(_read, schema),
        error_code="bad_output",
        writes_answer=True,
        # Endpoints take only an object at a schema's root.
        schema=schema if schema and schema.get("type") == "object" else None,
    )
    return replace(ask_until_valid(request, call_model), unread=unread)


def worked_on(steps: Iterable[StoredStep], known: Container[str]) -> set[str]:
    """Return the steps whose results these have read. A tool step reads only what it refers to."""
    written = (step.original or step for step in steps)
    return {
        name for step in written for name in (step.dependencies if step.task else referenced(step, known))
    }


def calls_and_tools(toolbox: Toolbox, record: Record) -> dict[str, list[str]]:
    """List each call with its real arguments, and what its tool says of itself, under their titles.

    Writes come first, since a list that does not fit loses its end.
    """
    writes: list[str] = []
    reads: list[str] = []
    tools = {}
    for step, call in record.calls():
        tool = toolbox.tools.get(call.tool)
        line = f"- {step}: {call.tool}({label(dumps(call.args), 300)}){' failed' * bool(call.error)}"
        (reads if tool and tool.effect == "read" else writes).append(line)
        if tool and tool.description:
            tools[tool.name] = f"- {tool.name}: {label(tool.description, 400)}"
    return {"Calls that were made": writes + reads, "Their tools": list(tools.values())}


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
    notes: dict[str, list[str]],
    checks: bool,
    max_chars: int,
) -> list[ChatMessage]:
    return conversation(
        [instructions("answer"), instructions("answer_missing") if checks else ""],
        [
            *about_goal(goal_context, max_chars),
            section("Results", results(max_chars) or "none"),
            *(section(title, listing(lines, max_chars // 8, "lines")) for title, lines in notes.items()),
            shape("Reply with JSON that fits this schema", goal_context.output_schema, max_chars),
        ],
        examples("answer_examples") if checks else (),
    )


def _read(schema: dict[str, Any] | None, content: str) -> Answer:
    value, faults = read_result_text(content, schema)
    if faults:
        raise InvalidReply(*faults)
    return Answer(value)


def _read_checked(results: list[step_results.StepResult], content: str) -> Answer:
    return Answer(*split_missing(content, "\n".join(result.text for result in results)))


def _ruled_out(state: PlanState) -> list[str]:
    """Name the asks whose steps a condition ruled out. An item speaks only for itself."""
    return [
        f"{ask}, only for the item {label(as_text(step.bound[ITEM]), 100)}" if ITEM in step.bound else ask
        for step in (state.steps[name] for name in state.not_taken)
        for ask in step.asks
    ]
