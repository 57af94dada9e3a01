"""`goalq mcp`: goalq as a tool of other agents and editors."""

from functools import partial
from typing import Annotated

import typer

from goalq.client import AsyncClient, Client
from goalq.connection import locate
from goalq.errors import SetupError
from goalq.goal.parse import parse_spec
from goalq.goal.spec import DEFAULT_TENANT
from goalq.security.redaction import Redactor
from goalq_api.cli import inspect_workers
from goalq_api.cli.flags import Given, with_flags
from goalq_api.cli.goal_flags import BUDGETS, GOAL
from goalq_api.cli.setting_flags import STORE, settings_from
from goalq_api.mcp_server.server import GoalTools, create_server

_OPERATORS = ("tools", "instructions", "metadata", "queue", "priority", "approve_plan", *BUDGETS)
FIELDS = {name: flag for name, flag in GOAL.items() if name in _OPERATORS}

AllowApprovals = Annotated[
    bool, typer.Option("--allow-approvals", help="Let the calling agent approve and reject calls and plans.")
]


@with_flags(fields=FIELDS, given=STORE)
def mcp(allow_approvals: AllowApprovals = False, *, fields: Given, given: Given) -> None:
    """Serve goalq over MCP on stdin and stdout. Goals run on workers, with the goal options given here."""
    settings = settings_from(given)
    parse_spec({"goal": "A check of the flags", **fields})
    if locate(settings).mode == "memory":
        raise SetupError("No worker could reach this command's goals. Set GOALQ_REDIS_URL.")
    client = AsyncClient(settings=settings, tenant=given.get("tenant", DEFAULT_TENANT))
    with client.sync:
        client.sync.store.open()
        tools = GoalTools(client, fields, partial(_missing_worker, client.sync))
        create_server(tools, Redactor(settings), allow_approvals=allow_approvals).run()


def _missing_worker(client: Client, goal_id: str) -> str | None:
    queue = inspect_workers.unserved_queue(client, goal_id)
    return queue and f"No worker is taking this goal. Start one: {inspect_workers.how_to_serve(queue)}"
