"""Policies: the application's own rules, which allow, ask about or deny each write."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from goalq.errors import describe_error
from goalq.goal.effects import SideEffect
from goalq.tools.context import Call, calling
from goalq.tools.hooks import check_hook

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Verdict:
    """An objection to a call."""

    action: Literal["ask", "deny"]
    reason: str
    role: str | None = None


def ask(reason: str, role: str | None = None) -> Verdict:
    """Make the call wait for a person's approval. Over HTTP, their key must have `role`."""
    return Verdict("ask", str(reason), role and str(role))


def deny(reason: str) -> Verdict:
    """Fail the call with `reason` as its error, which the model sees. Nobody can approve it."""
    return Verdict("deny", str(reason))


@dataclass(frozen=True, kw_only=True)
class ProposedCall(Call):
    """A call that has not started, as a policy or a tool's `approval` rule sees it."""

    args: dict[str, Any]
    tenant: str
    doubted: list[str]
    """The arguments that goalq's checks queried, and that the model stood by."""
    read_effects: Callable[[], list[SideEffect]] = field(repr=False)
    read_untrusted: Callable[[], list[str]] = field(repr=False)

    @property
    def effects(self) -> list[SideEffect]:
        """The writes of this goal and those it follows that have started and are not undone, in order."""
        return self.read_effects()

    @property
    def untrusted(self) -> list[str]:
        """The arguments that hold a value which may have come from an outsider's text."""
        return self.read_untrusted()


@dataclass(frozen=True)
class Policy:
    """A function marked with `@policy`."""

    function: Callable[[ProposedCall], Verdict | None]

    @property
    def name(self) -> str:
        """The function's name."""
        return getattr(self.function, "__name__", type(self.function).__name__)

    def __call__(self, call: ProposedCall) -> Verdict | None:
        """Return the function's verdict. If it raises or returns anything else, a person decides."""
        try:
            with calling(call):
                verdict: object = self.function(call)
        except Exception as error:
            problem = f"raised {describe_error(error)}"
        else:
            if verdict is None or isinstance(verdict, Verdict):
                return verdict
            problem = f"returned a {type(verdict).__name__}, not goalq.ask(), goalq.deny() or None"
        log.warning("The policy %s %s", self.name, problem)
        return ask(f"The policy {self.name} {problem}")


def policy(function: Callable[[ProposedCall], Verdict | None]) -> Policy:
    """Run `function` before every write. It returns None, `ask(...)` or `deny(...)`.

    It may run several times for one call, so it must change nothing.
    """
    check_hook(function, "policy", "one argument, the call", None)
    return Policy(function)
