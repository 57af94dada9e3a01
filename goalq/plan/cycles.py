"""Finding the cycles of a graph in linear time, without recursion."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence

Edges = Mapping[str, Sequence[str]]
"""Each step's dependencies."""


def cycles(edges: Edges) -> list[list[str]]:
    """Return one closed path, such as [a, b, a], for each strongly connected component of several steps."""
    inner = {node: [to for to in edges[node] if to in edges and to != node] for node in edges}
    part_of = _parts(inner)
    firsts: dict[str, str] = {}
    for node in inner:
        firsts.setdefault(part_of[node], node)
    return [path for first in firsts.values() if (path := _shortest_loop(first, inner, part_of))]


def reverse(edges: Edges) -> dict[str, list[str]]:
    """Map each step to its dependants. Dependencies outside the graph are left out."""
    dependants: dict[str, list[str]] = {node: [] for node in edges}
    for node, targets in edges.items():
        for target in targets:
            if target in dependants:
                dependants[target].append(node)
    return dependants


def _parts(edges: Edges) -> dict[str, str]:
    """Map each node to a representative of its strongly connected component (Kosaraju's algorithm)."""
    backwards = reverse(edges)
    part_of: dict[str, str] = {}
    for root in reversed(list(_finishing_order(edges))):
        stack = [root]
        while stack:
            node = stack.pop()
            if node not in part_of:
                part_of[node] = root
                stack.extend(backwards[node])
    return part_of


def _finishing_order(edges: Edges) -> Iterator[str]:
    seen: set[str] = set()
    stack = [(node, False) for node in edges]
    while stack:
        node, finished = stack.pop()
        if finished:
            yield node
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            stack.extend((target, False) for target in edges[node])


def _shortest_loop(start: str, edges: Edges, part_of: Mapping[str, str]) -> list[str]:
    came_from: dict[str, str] = {}
    queue = deque([start])
    while queue and start not in came_from:
        node = queue.popleft()
        for target in edges[node]:
            if target not in came_from and part_of[target] == part_of[start]:
                came_from[target] = node
                queue.append(target)
    if start not in came_from:
        return []
    path = [start, came_from[start]]
    while path[-1] != start:
        path.append(came_from[path[-1]])
    return path[::-1]
