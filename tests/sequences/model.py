"""What the user has asked for, which is all that the invariants know besides the ledger."""

from dataclasses import dataclass, field


@dataclass
class Work:
    """A step. Its `tool` is one of the world's, `wait_for`, or `task` for a model that calls `pay`."""

    id: str
    tool: str
    item: str
    after: list[str]

    def as_step(self):
        step = {"id": self.id, "depends_on": self.after}
        if self.tool == "task":
            return step | {"task": f"As {self.id}, pay for {self.item} now"}
        return step | {
            "tool": self.tool,
            "args": {"signal" if self.tool == "wait_for" else "item": self.item},
        }


@dataclass
class Asked:
    """A goal. Its `mark` is in its text, context, file, messages and arguments, and in no other goal's."""

    id: str
    name: str
    mark: str
    steps: dict[str, Work]
    fields: dict
    key: str | None = None
    batch: str | None = None
    gone: str | None = None
    """`erased` or `expired`."""
    decided: list[str] = field(default_factory=list)
    """The ids of the requests that the user has decided."""
