"""The policy of Language Agent Tree Search: select by UCT, back values up, and reflect on dead ends."""

import math
from collections import defaultdict

from goalq.plan import StrategyOptions
from goalq_planner.strategies.tree.state import BEAM, DEPTH, Node, Search

ROUNDS_PER_LEVEL = 2
# Scores run from 0 to 1. A larger weight spends the few rounds on siblings, and reaches no ending.
EXPLORATION = 0.2


def select(search: Search, options: StrategyOptions) -> list[int]:
    """Return up to `beam` leaves, each reached from the root by UCT. An empty list ends the search."""
    depth = options.depth or DEPTH
    if search.round >= (options.rounds or ROUNDS_PER_LEVEL * depth):
        return []
    weight = EXPLORATION if options.exploration is None else options.exploration
    nodes, chosen = search.nodes, list[int]()
    while len(chosen) < (options.beam or BEAM) and (ways := _ways(search, depth, chosen)):
        index = 0
        while nodes[index].expanded:
            bounds = {child: _uct(nodes[child], nodes[index], weight) for child in ways[index]}
            index = max(bounds, key=bounds.__getitem__)
        chosen.append(index)
    return chosen


def learn(search: Search, options: StrategyOptions) -> list[int]:
    """Back up what the round found. Returns its dead ends: the best ending of each leaf that led nowhere."""
    dead_ends = []
    for leaf in search.leaves:
        children = search.children(leaf)
        for child in children:
            search.nodes[child].visits, search.nodes[child].total = 1, search.nodes[child].score
        best = max(children, key=lambda child: search.nodes[child].score, default=leaf)
        value = search.nodes[best].score if children else 0
        for node in search.line(leaf):
            node.visits, node.total = node.visits + 1, node.total + value
        if value == 0 or search.nodes[best].depth >= (options.depth or DEPTH):
            dead_ends.append(best)
    return dead_ends


def _uct(node: Node, parent: Node, weight: float) -> float:
    return node.total / node.visits + weight * math.sqrt(math.log(parent.visits) / node.visits)


def _ways(search: Search, depth: int, chosen: list[int]) -> dict[int | None, list[int]]:
    """Map each node to its children that lead to a leaf to expand. Empty if there is no such leaf."""
    ways: dict[int | None, list[int]] = defaultdict(list)
    for index, node in reversed(list(enumerate(search.nodes))):
        if index in ways or not (node.expanded or node.depth >= depth or index in chosen):
            ways[node.parent].insert(0, index)
    return ways
