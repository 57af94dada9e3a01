import random
from itertools import pairwise

import pytest

from goalq.errors import InvalidPlan
from goalq.plan import Step
from goalq.plan.cycles import cycles
from goalq.plan.graph import graph_faults, topological_order


def task(step_id, *needs):
    return Step(id=step_id, task="work", depends_on=list(needs))


def test_every_fault_is_named_at_once():
    steps = [task("a", "b"), task("b", "a"), task("c", "c", "fetc"), task("fetch"), task("fetch")]
    faults = graph_faults(steps)
    assert [(fault.kind, fault.step) for fault in faults] == [
        ("duplicate_id", "fetch"),
        ("self_dependency", "c"),
        ("unknown_dependency", "c"),
        ("cycle", "a"),
    ]
    assert "Did you mean 'fetch'?" in faults[2].message
    assert "a -> b -> a" in faults[3].message


@pytest.mark.parametrize(
    ("fields", "kind"),
    [
        ({}, "no_task_or_tool"),
        ({"task": "x", "tool": "t"}, "task_and_tool"),
        ({"task": " \u3000"}, "blank_task"),
        ({"tool": ""}, "blank_tool"),
        ({"id": "a\nb", "task": "x"}, "bad_id"),
        ({"tool": "t", "expand": True}, "strategy_on_tool"),
        ({"task": "x", "args": {"a": 1}}, "args_without_tool"),
        ({"task": "x", "min_success": 0}, "min_success_without_for_each"),
        ({"task": "x", "for_each": "all of ${first}"}, "bad_for_each"),
        ({"task": "${item}", "for_each": []}, "bad_for_each"),
        ({"task": "x", "for_each": [1, 2]}, "bad_for_each"),
        ({"task": "x", "output_schema": {"type": "text"}}, "bad_output_schema"),
        ({"task": "x", "soft_depends_on": ["nobody"]}, "unknown_dependency"),
        ({"tool": "t", "args": {"a": "${item}"}}, "unknown_dependency"),
        ({"tool": "t", "args": {"a": "${s.x}"}}, "self_dependency"),
    ],
)
def test_faults_of_one_step(fields, kind):
    assert [fault.kind for fault in graph_faults([task("first"), Step(**{"id": "s", **fields})])] == [kind]


def test_references_and_soft_dependencies_can_close_a_cycle():
    steps = [Step(id="a", task="Use ${b}"), Step(id="b", task="x", soft_depends_on=["a"])]
    assert [fault.kind for fault in graph_faults(steps)] == ["cycle"]


def test_a_ring_of_5000_steps_is_one_cycle():
    ids = [f"s{number}" for number in range(5000)]
    assert cycles({step: [ids[index - 1]] for index, step in enumerate(ids)}) == [[ids[0], *ids[::-1]]]
    assert topological_order({**{a: [b] for a, b in pairwise(ids)}, ids[-1]: []}) == ids[::-1]


def reachable(edges, start):
    seen, stack = set(), list(edges[start])
    while stack:
        if (node := stack.pop()) not in seen:
            seen.add(node)
            stack += edges[node]
    return seen


def test_each_strongly_connected_part_gets_one_real_cycle():
    rng = random.Random(1)
    for _ in range(300):
        ids = "abcdefghij"[: rng.randint(2, 10)]
        edges = {a: [b for b in ids if b != a and rng.random() < 0.17] for a in ids}
        reach = {a: reachable(edges, a) for a in ids}
        part = {a: sorted(b for b in reach[a] if a in reach[b]) for a in ids}
        found = cycles(edges)
        assert sorted(tuple(part[path[0]]) for path in found) == sorted(
            {tuple(p) for p in part.values() if p}
        )
        assert all(path[0] == path[-1] and all(b in edges[a] for a, b in pairwise(path)) for path in found)


def test_the_order_follows_the_plan_where_it_can_and_refuses_a_cycle():
    assert topological_order({"c": ["b"], "b": ["done"], "a": []}) == ["b", "c", "a"]
    with pytest.raises(InvalidPlan, match="itself"):
        topological_order({"a": ["a"]})


def test_an_unknown_reference_is_told_the_ids_that_exist():
    steps = [Step(id="a", tool="find"), Step(id="b", tool="mail", args={"to": "${customer.email}"})]
    (fault,) = graph_faults(steps)
    assert "The other steps are 'a'. Only if you mean the literal text" in fault.message
