"""The policy of Tree of Thoughts: go down level by level, and keep the best few nodes of each."""

from goalq.plan import StrategyOptions
from goalq_planner.strategies.tree.state import BEAM, DEPTH, Search


def select(search: Search, options: StrategyOptions) -> list[int]:
    """Return the nodes to expand next. An empty list ends the search."""
    if search.round >= (options.depth or DEPTH):
        return []
    level = [index for index, node in enumerate(search.nodes) if node.depth == search.round]
    return sorted(level, key=lambda index: -search.nodes[index].score)[: options.beam or BEAM]


def learn(search: Search, options: StrategyOptions) -> list[int]:
    """Return no dead ends to reflect on, since a beam never goes back."""
    return []
