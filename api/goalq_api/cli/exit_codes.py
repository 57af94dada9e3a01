"""Exit statuses, and the one place where an error becomes a message."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from goalq.errors import GoalqError, InvalidPlan
from goalq_api.cli import terminal

OK, FAILED, BAD_INPUT, NOT_ENDED, PARTIAL = 0, 1, 2, 3, 4


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Turn goalq's errors into a message and an exit status."""
    try:
        yield
    except InvalidPlan as error:
        faults = "".join(f"\n  - {fault.message}" for fault in error.faults)
        terminal.complain(f"The plan cannot run.{faults}")
        sys.exit(BAD_INPUT)
    except GoalqError as error:
        terminal.complain(str(error))
        sys.exit(BAD_INPUT)
