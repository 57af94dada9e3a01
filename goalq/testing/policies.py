"""Trying policies from a unit test, with no worker and no store."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from goalq.goal import SideEffect
from goalq.goal.spec import DEFAULT_TENANT
from goalq.testing.tool_calls import calling
from goalq.tools.context import Call
from goalq.tools.policy import Policy, ProposedCall, Verdict


def verdict(
    policies: Policy | Iterable[Policy],
    tool: str,
    args: Mapping[str, Any],
    *,
    metadata: Mapping[str, Any] | None = None,
    effects: Iterable[SideEffect | tuple[str, dict[str, Any]]] = (),
    tenant: str = DEFAULT_TENANT,
    untrusted: Sequence[str] = (),
    doubted: Sequence[str] = (),
) -> Verdict | None:
    """Return the policies' strictest verdict on a call, or None if they allow it.

    `effects` are the earlier writes, each as its tool and arguments.
    """
    earlier = [
        SideEffect(tool=each[0], args=each[1], step="earlier", outcome="returned")
        if isinstance(each, tuple)
        else each
        for each in effects
    ]
    with calling(metadata, tool=tool) as caller:
        call = ProposedCall(
            **{name: getattr(caller, name) for name in Call.__dataclass_fields__},
            args=dict(args),
            tenant=tenant,
            doubted=list(doubted),
            read_effects=earlier.copy,
            read_untrusted=list(untrusted).copy,
        )
    found = filter(None, (each(call) for each in ([policies] if isinstance(policies, Policy) else policies)))
    return max(found, key=lambda each: (each.action == "deny", each.role is not None), default=None)
