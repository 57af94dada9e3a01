"""What can go wrong with a model call, sorted by who must act."""

from goalq.errors import GoalqError
from goalq.goal import Usage


class ModelError(GoalqError):
    """A model call gave no reply."""

    code = "model_error"
    maybe_billed = False
    """Whether the provider may have done the work, so that the call counts against budgets."""
    usage: Usage | None = None
    """What the call used, if the provider reported it."""


class Throttled(ModelError):
    """A rate limit, ours or the provider's. The worker asks again after `seconds`; nothing was spent."""

    code = "throttled"

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


class Outage(ModelError):
    """The endpoint is down, unreachable or too slow. The worker asks again with backoff."""

    code = "model_unavailable"

    def __init__(self, message: str, *, maybe_billed: bool = False) -> None:
        super().__init__(message)
        self.maybe_billed = maybe_billed


class AccountProblem(ModelError):
    """A bad key, no quota or an unknown model. A person must act, so the goal waits."""

    code = "provider"


class ContextOverflow(ModelError):
    """The prompt is too long for the model. The caller shrinks it."""

    code = "context_overflow"

    def __init__(self, message: str, usage: Usage | None = None) -> None:
        super().__init__(message)
        self.usage = usage


class RequestRefused(ModelError):
    """The endpoint will not take this request in any form that goalq can send. The job fails."""

    code = "model_refused"


class ContentFiltered(ModelError):
    """The model declined to answer, or the provider's filter stopped it. The job fails, with no retry."""

    code = "content_filter"


class PolicyViolation(ModelError):
    """The provider blocked what the model was doing, and forbids trying again. The goal stops."""

    code = "policy_violation"


class CapRefused(ModelError):
    """The model takes no cap on a reply, and the goal has a budget that needs one. The goal stops."""

    code = "budget_unenforceable"


class NoVision(ModelError):
    """The goal has an attached image, and the model cannot see. The goal stops."""

    code = "no_vision"


class NoModel(ModelError):
    """No model is set up. The message says which settings are missing."""

    code = "no_model"
