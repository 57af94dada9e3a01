"""A tool's rule for which calls a person must approve."""

import inspect
from collections.abc import Callable, Collection
from typing import Any

from goalq.tools.errors import BadTool

Approval = bool | Callable[..., object]
Rule = Callable[[dict[str, Any]], object]


def approval_rule(tool: str, approval: Approval, arguments: Collection[str]) -> bool | Rule:
    """Turn a tool's `approval` option into a function of a call's arguments.

    The user's function gets the arguments that it names, or a dict of all if its one parameter names none.
    """
    if isinstance(approval, bool):
        return approval
    if inspect.iscoroutinefunction(approval):
        raise BadTool(f"The approval function of tool {tool!r} is async. Make it a plain function.")
    declared = inspect.signature(approval).parameters.values()
    named = [p for p in declared if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
    foreign = [p.name for p in named if p.name not in arguments and p.default is p.empty]
    if foreign and len(declared) == 1:
        return approval
    if foreign:
        raise BadTool(
            f"The approval function of tool {tool!r} takes {foreign[0]!r}, which the tool does not."
        )
    takes_all = any(p.kind is p.VAR_KEYWORD for p in declared)
    wanted = set(arguments) if takes_all else {p.name for p in named}
    return lambda typed: approval(**{name: value for name, value in typed.items() if name in wanted})
