"""What can go wrong with a model call, sorted by who must act."""

from goalq.errors import GoalqError


class ModelError(GoalqError):
    code = "model_error"


class Throttled(ModelError):
    """A rate limit, ours or the provider's. The worker asks again after `seconds`; nothing was spent."""

    code = "throttled"

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


class Outage(ModelError):
    """The endpoint is down, unreachable or too slow. The worker asks again with backoff.

    `maybe_billed` is true when the provider may have done the work, so the call counts against budgets.
    """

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


class RequestRefused(ModelError):
    """The endpoint will not take this request in any form that goalq can send. The job fails."""

    code = "model_refused"


class NoModel(ModelError):
    """No model is set up. The message says which settings are missing."""

    code = "no_model"
