"""`ask_user`: a tool whose result is a person's answer."""

from goalq.tools.errors import NothingHappened
from goalq.tools.tool import tool
from goalq.tools.toolbox import Toolbox


@tool(effect="read")
def ask_user(question: str) -> str:
    """Ask the user a question, when only they can know the answer."""
    # A worker never gets here: it blocks the step and records the answer as the result.
    raise NothingHappened("Only a person can answer this, through a goal that waits for them.")


def with_ask_user(toolbox: Toolbox) -> Toolbox:
    """Return the toolbox with `ask_user` added."""
    return toolbox.plus(ask_user)
