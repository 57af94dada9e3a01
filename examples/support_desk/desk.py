"""The support desk: a ticket is a goal, and a customer's later message goes to it or follows it."""

from pathlib import Path

import goalq

HERE = Path(__file__).parent


def open_ticket(client: goalq.Client, order: str, message: str) -> goalq.Handle:
    return client.submit(message, template="ticket", params={"order": order}, **_fields(order))


def customer_wrote(client: goalq.Client, ticket: goalq.Handle, message: str) -> goalq.Handle:
    """Return the goal that will answer the message."""
    try:
        ticket.send(message)
    except goalq.Conflict:  # The ticket has ended, so a new goal goes on from all that it knew.
        fields = _fields(ticket.get().metadata["order"])
        return client.submit(message, follows=ticket.id, tools=["find_order", "send_email"], **fields)
    return ticket


def _fields(order: str) -> dict:
    return {
        "instructions": (HERE / "policy.md").read_text(encoding="utf-8"),
        "metadata": {"order": order},
        "notify": {"task": "shop.ticket_changed"},
    }
