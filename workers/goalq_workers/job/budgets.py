"""`max_cost` holds only for models whose prices are known."""

from collections.abc import Sequence

from goalq.model.calls import ModelRequest
from goalq.model.gateway import Gateway
from goalq.plan import Step
from goalq.tools.toolbox import Toolbox


def needs_model(steps: Sequence[Step] | None) -> bool:
    """None is a plan still to be made."""
    return steps is None or any(step.task is not None for step in steps)


def price_fault(gateway: Gateway, steps: Sequence[Step] | None, toolbox: Toolbox) -> str | None:
    """A sentence if the steps would call a model of unknown price."""
    if gateway.missing() or not needs_model(steps):
        return None
    roles = ("step", "answer") if steps else ("step", "answer", "planner")
    agents = (toolbox.agents.get(step.agent or "") for step in steps or ())
    models = [*map(gateway.routes.model_for, roles), *(agent.model for agent in agents if agent)]
    for model in filter(None, dict.fromkeys(models)):
        if gateway.quote(ModelRequest("step", [], model=model)).prompt_price is None:
            return unknown_price(model)
    return None


def unknown_price(model: str) -> str:
    """Return the error message for a model of unknown price."""
    return (
        f"max_cost cannot be enforced, because the price of {model} is unknown. "
        f'Set prices in [models."{model}"] of goalq.toml.'
    )
