from goalq.connection import locate
from goalq.errors import SetupError
from goalq_api.cli import terminal
from goalq_api.cli.flags import Given, with_flags
from goalq_api.cli.goal_flags import SUBMITTED_GOAL, GoalText, IdempotencyKey, read_spec
from goalq_api.cli.setting_flags import STORE, client_from, settings_from


@with_flags(fields=SUBMITTED_GOAL, given=STORE)
def submit(
    goal: GoalText = None, idempotency_key: IdempotencyKey = None, *, fields: Given, given: Given
) -> None:
    """Enqueue a goal for the workers, and print its id alone."""
    settings = settings_from(given)
    spec = read_spec(goal, fields)
    if locate(settings).mode == "memory":
        raise SetupError(
            "The goal would be lost when this command ends. Set GOALQ_REDIS_URL, or use goalq run."
        )
    with client_from(given, settings) as client:
        terminal.emit(client.enqueue(spec, idempotency_key=idempotency_key).id)
