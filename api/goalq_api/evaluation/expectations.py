"""What a case expects of its goal: all that a goal's own `expect` can, a status, and a function's verdict."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import Field

from goalq.goal import expect
from goalq_api.evaluation.results import Outcome


class Expect(expect.Expect):
    """The `expect` of a case. Everything that it gives must hold."""

    status: Literal["completed", "failed", "waiting"] = "completed"
    function: str | None = None
    """`FILE.py:NAME` or `MODULE:NAME`, called as `NAME(outcome, **args)`."""
    args: dict[str, Any] = Field(default_factory=dict)

    def _has_checks(self) -> bool:
        return super()._has_checks() or "status" in self.model_fields_set or bool(self.function)

    def _expects_answer(self) -> bool:
        return "answer" in self.model_fields_set

    def miss(self, outcome: Outcome, function: Callable[..., Any] | None) -> str | None:
        """Say why the outcome is wrong, as "kind: detail", or return None if it is right."""
        if outcome.status != self.status:
            return f"{outcome.status}: {outcome.error or f'expected {self.status}'}"
        if misses := self.misses(outcome.answer, outcome.calls):
            return misses[0]
        return self._ask(function, outcome) if function else None

    def _ask(self, function: Callable[..., Any], outcome: Outcome) -> str | None:
        try:
            verdict = function(outcome, **self.args)
        except Exception as error:
            return f"check failed: {self.function} raised {type(error).__name__}: {error}"
        return None if verdict else f"check failed: {self.function} returned {verdict!r}"
