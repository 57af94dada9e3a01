"""Applies a goal's `instructions` and `model`, and a role's `instructions`, to a request."""

from dataclasses import replace

from goalq.goal.spec import GoalSpec
from goalq.model.calls import ModelRequest
from goalq.model.routing import Routes

_TITLE = "Follow these instructions"


def instructions_for(role: str, spec: GoalSpec, routes: Routes) -> list[str]:
    """Return the role's instructions and then the goal's, where they have any."""
    return [text.strip() for text in (routes.role(role).instructions, spec.instructions) if text]


def steered(request: ModelRequest, spec: GoalSpec, routes: Routes) -> ModelRequest:
    """Return the request with the instructions at the end of its system message, and the goal's model.

    A request that names a model, as an agent's does, keeps it.
    """
    request = replace(request, model=request.model or spec.model)
    if not any(rules := instructions_for(request.role, spec, routes)):
        return request
    text, messages = f"{_TITLE}:\n" + "\n\n".join(rules), request.messages
    if messages and messages[0]["role"] == "system":
        text, messages = f"{messages[0]['content']}\n\n{text}", messages[1:]
    return replace(request, messages=[{"role": "system", "content": text}, *messages])
