"""A model that is a list of replies, and the tools and plan states that these tests share."""

from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel

from goalq.model.calls import ModelReply
from goalq.model.errors import ContextOverflow
from goalq.plan import StoredStep
from goalq.plan.references import with_implied
from goalq.plan.state import PlanState
from goalq.serialization.json_codec import as_text
from goalq.tools.tool import tool
from goalq.tools.toolbox import Toolbox


class Line(BaseModel):
    item: str
    count: int


@tool(effect="read")
def price(item: str) -> float:
    """Look up an item's price."""
    return len(item) / 2


@tool
def order(lines: list[Line], speed: Literal["slow", "fast"] = "slow", tip: float = 0) -> int:
    """Place an order."""
    return len(lines)


@tool(effect="read")
def today() -> str:
    """Today's date."""
    return "2026-01-05"


TOOLBOX = Toolbox.of(price, order, today)


def reply(content, *, cut_off=False):
    text = as_text(content)
    return ModelReply(content=text, message={"role": "assistant", "content": text}, cut_off=cut_off)


def text_of(messages):
    return "\n".join(message["content"] for message in messages)


class Model:
    """Gives its replies in turn, and the last for ever. Refuses a prompt longer than `window`."""

    def __init__(self, *replies, window=None):
        self.replies, self.window = replies, window
        self.requests, self.refused = [], []

    def __call__(self, request):
        if self.window and len(text_of(request.messages)) > self.window:
            self.refused.append(request)
            raise ContextOverflow("The prompt is too long.")
        self.requests.append(request)
        said = self.replies[min(len(self.requests), len(self.replies)) - 1]
        said = said(text_of(request.messages)) if callable(said) else said
        return said if isinstance(said, ModelReply) else reply(said)

    @property
    def prompts(self):
        return [text_of(request.messages) for request in self.requests]

    @property
    def roles(self):
        return [request.role for request in self.requests]


class Counted(Mapping):
    """A mapping that notes each key that is read."""

    def __init__(self, values):
        self._values, self.reads = values, []

    def __getitem__(self, key):
        self.reads.append(key)
        return self._values[key]

    def __iter__(self):
        return iter(self._values)

    def __len__(self):
        return len(self._values)


def state_of(*steps, failures=None):
    """Each step is its fields and a `status`. Every failure is unhandled unless `failures` says which."""
    statuses = {step["id"]: step.get("status", "pending") for step in steps}
    stored = [StoredStep(**{key: step[key] for key in step if key != "status"}) for step in steps]
    failed = [name for name, status in statuses.items() if status == "failed"]
    return PlanState(
        version=1,
        steps={step.id: with_implied(step, statuses) for step in stored},
        statuses=statuses,
        errors={name: f"{name} broke" for name in failed},
        failures=failed if failures is None else failures,
    )
