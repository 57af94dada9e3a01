"""Applies a goal's `instructions` and `model`, and a role's `instructions`, to a request."""

from dataclasses import replace

from goalq.goal.spec import GoalSpec
from goalq.model.calls import ModelRequest
from goalq.model.routing import Routes

_TITLE = "Follow these instructions"


def steered(request: ModelRequest, spec: GoalSpec, routes: Routes) -> ModelRequest:
    """Return the request with the instructions at the end of its system message, and the goal's model.

    A request that names a model, as an agent's does, keeps it.
    """
    request = replace(request, model=request.model or spec.model)
    rules = [text.strip() for text in (routes.role(request.role).instructions, spec.instructions) if text]
    if not any(rules):
        return request
    text, messages = f"{_TITLE}:\n" + "\n\n".join(rules), request.messages
    if messages and messages[0]["role"] == "system":
        text, messages = f"{messages[0]['content']}\n\n{text}", messages[1:]
    return replace(request, messages=[{"role": "system", "content": text}, *messages])
