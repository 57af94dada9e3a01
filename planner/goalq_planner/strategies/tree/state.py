"""The tree of thoughts that a search stores between its rounds."""

from typing import Any, Literal

from pydantic import Field

from goalq.serialization.data_model import DataModel

DEPTH = 2
BRANCHES = 3
BEAM = 2


class Node(DataModel):
    """One thought in the tree, with its evaluation."""

    thought: Any = None
    parent: int | None = None
    depth: int = 0
    score: float = 0
    solved: bool = False
    feedback: str = ""
    expanded: bool = False
    visits: int = 0
    total: float = 0
    """The sum of the values that were backed up through it."""


class Search(DataModel):
    """The state of a search. A node's id is its index in `nodes`; the first is the root, with no thought."""

    nodes: list[Node] = Field(default_factory=lambda: [Node()])
    round: int = 0
    phase: Literal["propose", "evaluate", "reflect", "finish"] = "propose"
    awaited: dict[str, int] = Field(default_factory=dict)
    """The node that each running child step is about."""
    leaves: list[int] = Field(default_factory=list)
    """The nodes that this round expands."""
    lessons: list[str] = Field(default_factory=list)

    def line(self, index: int) -> list[Node]:
        """Return the nodes from the root to this one."""
        nodes = [self.nodes[index]]
        while nodes[-1].parent is not None:
            nodes.append(self.nodes[nodes[-1].parent])
        return nodes[::-1]

    def path(self, index: int) -> list[Any]:
        """Return the thoughts from the root to this node."""
        return [node.thought for node in self.line(index)[1:]]

    def children(self, index: int) -> list[int]:
        """Return the indexes of the node's children."""
        return [child for child, node in enumerate(self.nodes) if node.parent == index]

    def best(self) -> int:
        """Return a solution, or else the best of the deepest nodes not ruled out. The earlier wins a tie."""

        def merit(index: int) -> tuple[bool, bool, int, float]:
            node = self.nodes[index]
            return node.solved, node.score > 0, node.depth, node.score

        return max(range(len(self.nodes)), key=merit)
