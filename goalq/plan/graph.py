"""A plan as a graph: its validation errors, and an order to run it in."""

import heapq
from collections import Counter
from collections.abc import Collection, Container, Iterator, Sequence
from itertools import islice

from goalq.errors import Fault, InvalidPlan
from goalq.plan.conditions import BadCondition, Condition
from goalq.plan.cycles import Edges, cycles, reverse
from goalq.plan.models import STEP_KINDS, Step
from goalq.plan.references import ITEM, is_reference, names_under, referenced
from goalq.serialization.json_schema import schema_fault
from goalq.suggestions import Suggester

_IDS_SHOWN = 12


def graph_faults(steps: Sequence[Step]) -> list[Fault]:
    """Return the validation errors that can be found without knowing the tools."""
    if not steps:
        return [Fault("empty_plan", None, "The plan has no steps.")]
    edges = dependency_graph(steps)
    return [*written_faults(steps, edges), *cycle_faults(edges)]


def dependencies(step: Step, known: Container[str]) -> list[str]:
    """Return all that a step waits for: hard, soft and implied by a reference."""
    return list(dict.fromkeys([*step.dependencies, *referenced(step, known)]))


def dependency_graph(steps: Sequence[Step]) -> dict[str, list[str]]:
    """Map each step's id to its dependencies."""
    edges: dict[str, list[str]] = {step.id: [] for step in steps}
    for step in steps:
        edges[step.id] += dependencies(step, edges)
    return edges


def topological_order(edges: Edges) -> list[str]:
    """Return the ids with each after its dependencies, and otherwise in the order given.

    Dependencies outside the graph count as met. A cycle raises InvalidPlan.
    """
    ids = list(edges)
    place = {node: index for index, node in enumerate(ids)}
    dependants = reverse(edges)
    unmet = Counter(node for nodes in dependants.values() for node in nodes)
    ready = [place[node] for node in ids if node not in unmet]
    order = []
    while ready:
        order.append(ids[heapq.heappop(ready)])
        for node in dependants[order[-1]]:
            unmet[node] -= 1
            if not unmet[node]:
                heapq.heappush(ready, place[node])
    if len(order) < len(ids):
        raise InvalidPlan([*(_self_fault(node) for node in ids if node in edges[node]), *cycle_faults(edges)])
    return order


def cycle_faults(edges: Edges) -> list[Fault]:
    """Return a validation error for each cycle."""
    return [
        Fault("cycle", path[0], f"Step {path[0]!r} is in a cycle, each waiting for the next: {arrows}.")
        for path in cycles(edges)
        for arrows in [" -> ".join(path)]
    ]


def written_faults(steps: Sequence[Step], known: Collection[str]) -> list[Fault]:
    """Return the validation errors of a plan's or a patch's steps, except cycles. `known` holds every id."""
    faults = [
        Fault("duplicate_id", step_id, f"The id {step_id!r} is given to {count} steps; each needs its own.")
        for step_id, count in Counter(step.id for step in steps).items()
        if count > 1
    ]
    suggester = Suggester(known)
    for step in steps:
        for kind, problem in (*_work_problems(step), *_option_problems(step)):
            faults.append(Fault(kind, step.id, f"Step {step.id!r} {problem}."))
        faults += _dependency_faults(step, known, suggester)
        faults += (Fault("bad_fallback", step.id, problem) for problem in _fallback_problems(step, known))
    return faults


def _work_problems(step: Step) -> Iterator[tuple[str, str]]:
    kinds = [kind for kind in STEP_KINDS if getattr(step, kind) is not None]
    kind, work = step.action
    if kinds == ["task", "tool"]:
        yield "task_and_tool", "has both a task and a tool; keep the tool to call it directly, or the task"
    elif len(kinds) > 1:
        yield f"{kinds[-1]}_and_more", f"has {' and '.join(map(repr, kinds))}; keep one of them"
    elif work is None:
        yield "no_task_or_tool", "has neither a task nor a tool nor code; give it one of them"
    elif not work.strip():
        yield f"blank_{kind}", f"has a blank {kind!r}"
    elif kind != "task" and (step.expand or step.strategy not in (None, "auto")):
        yield f"strategy_on_{kind}", "is not a task, so it cannot have expand or a strategy"
    if step.args and set(kinds) <= {"task"}:
        yield "args_without_tool", "has args but no tool to pass them to"


def _option_problems(step: Step) -> Iterator[tuple[str, str]]:
    if not step.id.strip() or any(character < " " for character in step.id):
        yield "bad_id", "needs an id that is not blank and has no line break or control character"
    if step.tools is not None and step.task is None and step.code is None and not step.is_open_ended:
        yield "tools_without_task", "has tools but no task; to call one tool directly, write tool"
    if step.for_each is None and step.min_success is not None:
        yield "min_success_without_for_each", "has min_success but no for_each"
    if step.for_each == [] or (isinstance(step.for_each, str) and not is_reference(step.for_each)):
        forms = "a list of items, or one whole reference such as ${step} or ${step.key}"
        yield "bad_for_each", f"needs as its for_each {forms}"
    elif isinstance(step.for_each, list) and not names_under(ITEM, [step.task, step.args, step.when]):
        yield "bad_for_each", "has a for_each list, but no ${item} in its args or task"
    if step.when is not None:
        try:
            Condition(step.when)
        except BadCondition as error:
            yield "bad_condition", f"has a bad `when`: {error.message}"
    if step.output_schema is not None and (fault := schema_fault(step.output_schema)):
        yield "bad_output_schema", f"has an output_schema that is not a usable JSON schema: {fault}"


def _fallback_problems(step: Step, known: Container[str]) -> Iterator[str]:
    if step.fallback is None:
        return
    subject, instead = f"The fallback of step {step.id!r}", step.fallen_back()
    yield from (f"{subject} {problem}." for _, problem in _work_problems(instead))
    # It starts the moment that the step fails, so it can use only what the step itself waited for.
    own = dependencies(step, known)
    for name in referenced(instead, known):
        if name not in own:
            yield f"{subject} refers to ${{{name}}}, which the step does not depend on."


def _dependency_faults(step: Step, known: Collection[str], suggester: Suggester) -> Iterator[Fault]:
    references = set(referenced(step, known))
    for name in dependencies(step, known):
        if name == step.id:
            yield _self_fault(name, "refers to its own result" if name in references else "depends on itself")
        elif name not in known:
            link = f"refers to ${{{name}}}" if name in references else f"depends on {name!r}"
            advice = suggester.hint(name)
            if name in references and (name == ITEM or not advice):
                advice = _reference_advice(name, step, known)
            message = f"Step {step.id!r} {link}, but no step has that id.{advice}"
            yield Fault("unknown_dependency", step.id, message)


def _reference_advice(name: str, step: Step, known: Collection[str]) -> str:
    if name == ITEM:
        return " ${item} works only in the args, task or when of a step with for_each."
    others = [repr(other) for other in islice(known, _IDS_SHOWN + 1) if other != step.id]
    ids = ", ".join(others[:_IDS_SHOWN]) + " and more" * (len(known) > _IDS_SHOWN + 1)
    literal = f" Only if you mean the literal text, write ${{$}}{{{name}}}."
    return f" The other steps are {ids}.{literal}" if others else f" There is no other step.{literal}"


def _self_fault(step_id: str, problem: str = "depends on itself") -> Fault:
    return Fault("self_dependency", step_id, f"Step {step_id!r} {problem}.")
