"""Checks that models' prices are known, without which `max_cost` cannot be enforced."""

from collections.abc import Sequence

from goalq.model.calls import ModelRequest
from goalq.model.gateway import Gateway
from goalq.plan import Step
from goalq.tools.toolbox import Toolbox


def needs_model(steps: Sequence[Step] | None) -> bool:
    """Whether these steps would call a model. None stands for a plan that is still to be made."""
    return steps is None or any(step.task is not None or step.serves for step in steps)


def price_fault(
    gateway: Gateway, steps: Sequence[Step] | None, toolbox: Toolbox, own_model: str | None = None
) -> str | None:
    """Return an error message if the steps would call a model of unknown price."""
    if gateway.missing() or not needs_model(steps):
        return None
    roles = ("step", "answer") if steps else ("step", "answer", "planner")
    agents = (toolbox.agents.get(step.agent or "") for step in steps or ())
    models = [own_model] if own_model else [*map(gateway.routes.model_for, roles)]
    models += [agent.model for agent in agents if agent]
    for model in filter(None, dict.fromkeys(models)):
        if gateway.quote(ModelRequest("step", [], model=model)).prompt_price is None:
            return unknown_price(model)
    return None


def model_fault(gateway: Gateway, model: str | None) -> str | None:
    """Return a sentence if a goal names a model that this worker is not set up for."""
    known = gateway.routes.configured()
    if model is None or model in known:
        return None
    return (
        f"The goal's model is {model!r}, but its worker is set up for {', '.join(known) or 'no model'}. "
        f'Add a table [models."{model}"] to the workers\' goalq.toml.'
    )


def unknown_price(model: str) -> str:
    """Return the error message for a model of unknown price."""
    return (
        f"max_cost cannot be enforced, because the price of {model} is unknown. "
        f'Set prices in [models."{model}"] of goalq.toml.'
    )
