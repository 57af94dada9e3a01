"""The built-in tools that a model is offered only if a setting or its goal's `tools` asks for them."""

from collections.abc import Collection

from goalq.settings import Settings
from goalq.tools.toolbox import Toolbox
from goalq.waits.builtin import WAIT_TOOLS, with_wait_tools
from goalq_workers.tools.builtin.ask_user import ask_user, with_ask_user


def with_optional_tools(toolbox: Toolbox, settings: Settings, named: Collection[str] | None) -> Toolbox:
    """Add `ask_user`, `sleep` and `wait_for`, as far as the settings or the `named` tools ask for them."""
    if settings.ask_user or ask_user.name in (named or ()):
        toolbox = with_ask_user(toolbox)
    return with_wait_tools(toolbox, WAIT_TOOLS if settings.wait_tools else named or ())
