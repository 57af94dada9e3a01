"""`tree`: propose thoughts, evaluate them, and let a policy choose where to go on. Each phase is a chord."""

from collections.abc import Callable, Sequence
from typing import Any

from goalq.errors import JobFailed
from goalq.plan import StoredStep
from goalq.serialization.json_codec import as_text, dumps
from goalq.serialization.json_schema import mismatches
from goalq.validation import describe_value
from goalq_planner.prompting.sections import instructions
from goalq_planner.prompting.truncate import clip
from goalq_planner.strategies.base import CALLS_PER_TASK, Expansion, StrategyContext, StrategyDefinition
from goalq_planner.strategies.children import expand_into, on_task
from goalq_planner.strategies.evaluators import model_child, read_verdict, tool_child
from goalq_planner.strategies.tree import beam, lats
from goalq_planner.strategies.tree.state import BRANCHES, Node, Search

LESSONS_KEPT = 5
BEST_PATH = "$path"

_POLICIES = {"beam": (beam.select, beam.learn), "lats": (lats.select, lats.learn)}
_THOUGHTS = {"type": "array", "items": {"type": "string"}}
_VALUE = {
    "type": "object",
    "properties": {"score": {"type": "number", "minimum": 0, "maximum": 1}, "solved": {"type": "boolean"}},
    "required": ["score"],
}


def tree(turn: StrategyContext) -> Any:
    """Run the search's next phase, or return its result."""
    return _Tree(turn).go_on()


class _Tree:
    def __init__(self, turn: StrategyContext) -> None:
        self._turn, self._options = turn, turn.options
        self._search = Search() if turn.is_first else Search.model_validate(turn.step.state)
        self._select, self._learn = _POLICIES[turn.options.policy or "beam"]

    def go_on(self) -> Any:
        if self._turn.is_first:
            return self._propose()
        found, phase = self._found(), self._search.phase
        if phase == "propose":
            return self._evaluate(found)
        if phase == "evaluate":
            return self._weigh(found)
        if phase == "reflect":
            return self._propose([as_text(lesson) for lesson in found.values()])
        return next(iter(found.values()))

    def _found(self) -> dict[int, Any]:
        """Return the children's results by node. A failed branch is dropped, unless they all failed."""
        awaited, plan = self._search.awaited, self._turn.plan
        results = plan.results(list(awaited))
        errors = plan.inputs([name for name in awaited if results[name] is None]).errors
        if len(errors) == len(awaited) and self._search.phase != "reflect":
            name, error = next(iter(errors.items()))
            raise JobFailed("search_failed", f"Every branch of a round failed. Step {name!r}: {error}")
        return {node: results[name] for name, node in awaited.items() if name not in errors}

    def _propose(self, lessons: Sequence[str] = ()) -> Any:
        search = self._search
        search.lessons = [*search.lessons, *(clip(text, 500) for text in lessons if text)][-LESSONS_KEPT:]
        search.leaves = self._select(search, self._options)
        if not search.leaves:
            return self._finish()
        search.round += 1
        for leaf in search.leaves:
            search.nodes[leaf].expanded = True
        return self._chord("propose", search.leaves, "proposer", self._options.proposer, _THOUGHTS)

    def _evaluate(self, proposals: dict[int, Any]) -> Any:
        nodes, first = self._search.nodes, len(self._search.nodes)
        for leaf, thoughts in proposals.items():
            if not isinstance(thoughts, list):
                raise JobFailed(
                    "bad_proposal", f"A proposer must return a list, not {describe_value(thoughts)}."
                )
            distinct = list({dumps(thought): thought for thought in thoughts}.values())
            kept = distinct[: self._options.branches or BRANCHES]
            nodes += [Node(thought=thought, parent=leaf, depth=nodes[leaf].depth + 1) for thought in kept]
        if len(nodes) == first:
            return self._weigh({})
        return self._chord("evaluate", range(first, len(nodes)), "evaluator", self._options.evaluator, _VALUE)

    def _weigh(self, verdicts: dict[int, Any]) -> Any:
        nodes = self._search.nodes
        for index, value in verdicts.items():
            node, verdict = nodes[index], read_verdict(value)
            node.score, node.solved, node.feedback = verdict.score, verdict.accepted, verdict.feedback
        if any(node.solved for node in nodes):
            return self._finish()
        dead_ends = self._learn(self._search, self._options)
        # A lesson is paid for only if a model will propose again. Code is told the evaluator's feedback.
        if dead_ends and self._options.proposer is None and self._select(self._search, self._options):
            return self._chord("reflect", dead_ends, "reflector", None, None)
        return self._propose([nodes[index].feedback for index in dead_ends])

    def _finish(self) -> Any:
        """Return the best path, or add a child that follows it. That work is kept, so it has all tools."""
        turn, best = self._turn, self._search.best()
        path, schema = self._search.path(best), turn.step.output_schema
        if not path:
            raise JobFailed("search_failed", "The proposer had no first thought.")
        if self._options.proposer and (schema is None or not mismatches(path, schema)):
            return path
        task, bound = f"{turn.step.task}\n\n{instructions('best_path')}", turn.step.bound | {BEST_PATH: path}
        return self._wait("finish", [best], lambda name, _: on_task(turn, name, task=task, bound=bound))

    def _chord(
        self, phase: str, indexes: Sequence[int], role: str, tool: str | None, schema: Any
    ) -> Expansion:
        def child(child_id: str, index: int) -> StoredStep:
            node = self._search.nodes[index]
            data = {
                "path": self._search.path(index),
                "candidate": node.thought,
                "feedback": node.feedback,
                "lessons": self._search.lessons,
                "branches": self._options.branches or BRANCHES,
            }
            if tool:
                return tool_child(self._turn, child_id, tool, data, optional=True)
            return model_child(self._turn, child_id, role, data, output_schema=schema, optional=True)

        return self._wait(phase, indexes, child)

    def _wait(self, phase: str, indexes: Sequence[int], child: Callable[[str, int], StoredStep]) -> Expansion:
        ids = self._turn.ids_for([f"{phase}{index}" for index in indexes])
        awaited = dict(zip(ids, indexes, strict=True))
        state = self._search.model_dump(exclude_defaults=True) | {"phase": phase, "awaited": awaited}
        return expand_into(self._turn, [child(name, index) for name, index in awaited.items()], state)


# By default three nodes are expanded, each of their three branches is judged, and the best is followed.
DEFINITIONS = [
    StrategyDefinition(
        "tree", tree, 3 + 9 + CALLS_PER_TASK, planner_hint=instructions("mark_tree"), hides_children=True
    )
]
