from typing import Annotated

import typer

from goalq_api.cli.flags import AsJson, Given, GoalId, with_flags
from goalq_api.cli.graceful_shutdown import interruptible
from goalq_api.cli.setting_flags import STORE, client_from
from goalq_api.cli.views.result import conclude
from goalq_api.cli.watch import Follower

Timeout = Annotated[float | None, typer.Option(min=0, metavar="S", help="Give up after this many seconds.")]


@with_flags(given=STORE)
def wait(goal_id: GoalId, timeout: Timeout = None, as_json: AsJson = False, *, given: Given) -> None:
    """Follow a goal until it ends, waits for a person or the time is up, and print its answer.

    Exit status: 0 completed, 1 ended otherwise, 2 bad input or set-up, 3 not ended yet, 4 not all done.
    """
    with interruptible(), client_from(given) as client:
        conclude(Follower(client, goal_id).follow_until_interrupted(timeout), given, as_json)
