"""The support desk: a ticket is a goal, and a customer's later message goes to it or follows it."""

from pathlib import Path

import goalq

HERE = Path(__file__).parent


def open_ticket(client: goalq.Client, order: str, message: str, session: str) -> goalq.Handle:
    return client.submit(
        f"Help the customer of order {order}.",
        template="ticket",
        params={"order": order},
        instructions=(HERE / "policy.md").read_text(encoding="utf-8"),
        metadata={"order": order},
        **_fields(message, session),
    )


def customer_wrote(client: goalq.Client, ticket: goalq.Handle, message: str, session: str) -> goalq.Handle:
    """Return the goal that will answer the message."""
    try:
        ticket.send(message, untrusted=True)
    except goalq.Conflict:  # The ticket has ended, so a new goal goes on from all that it knew.
        tools = ["find_order", "send_email"]
        return client.submit(
            "Answer the customer.", follows=ticket.id, tools=tools, **_fields(message, session)
        )
    return ticket


def _fields(message: str, session: str) -> dict:
    return {
        "untrusted_input": message,
        "secrets": {"session": session},
        "notify": {"task": "shop.ticket_changed"},
    }
