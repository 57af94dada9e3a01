"""Whether goals can run on a store. `doctor`, `/healthz` and waiting clients all ask here."""

from redis import Redis

from goalq.connection import describe, diagnosis
from goalq.errors import GoalqError, StoreFull
from goalq.store.store import UNREACHABLE, Store


def stall_cause(store: Store) -> GoalqError | None:
    """Why the goals under way cannot go on, if Redis is the cause."""
    try:
        return store.read(_stall_cause)
    except GoalqError as error:
        return error


def problem(store: Store) -> GoalqError | None:
    """Why goals cannot run, or new ones are refused, if Redis is the cause."""
    try:
        return store.read(lambda redis: _stall_cause(redis) or _refusal_of_new_goals(redis))
    except GoalqError as error:
        return error


def without_address(store: Store, error: GoalqError) -> str:
    """The message of an error of the store, fit for anyone to read."""
    if str(error).startswith(UNREACHABLE):
        return f"Redis does not answer.{diagnosis.hint(error)}"
    return str(error).replace(f" at {describe(store.url)}", "")


def _stall_cause(redis: Redis) -> GoalqError | None:
    return diagnosis.setup_problem(redis) or diagnosis.write_problem(redis)


def _refusal_of_new_goals(redis: Redis) -> GoalqError | None:
    return StoreFull(f"New goals are refused. {diagnosis.FULL}") if diagnosis.is_nearly_full(redis) else None
