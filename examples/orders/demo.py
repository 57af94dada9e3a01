"""An order that cannot ship is undone, and two tickets about one order refund it once. It needs no model."""

import tools

from goalq_workers.testing import local_goalq

ORDER = [
    {"id": "book", "tool": "book", "args": {"item": "teapot"}},
    {"id": "charge", "tool": "charge", "args": {"order": "A-1", "amount": 129}, "depends_on": ["book"]},
    {
        "id": "ship",
        "tool": "ship",
        "args": {"booking": "${book.booking}", "country": "Atlantis"},
        "depends_on": ["charge"],
    },
]
TICKET = [
    {"id": "left", "tool": "refundable", "args": {"order": "A-2"}},
    {"id": "refund", "tool": "refund", "args": {"order": "A-2", "amount": "${left}"}, "when": "${left} > 0"},
]

with local_goalq(tools.book, tools.charge, tools.ship, tools.refundable, tools.refund) as client:
    order = client.submit("Sell a teapot", plan=ORDER, max_replans=0).wait(60)
    print(f"The order {order.status}. Undone: {', '.join(effect.tool for effect in order.undone)}.")

    tickets = [client.submit("Refund A-2", plan=TICKET, concurrency_key="order:A-2") for _ in range(2)]
    for number, ticket in enumerate(tickets, 1):
        print(f"Ticket {number}: its refund is {ticket.wait(60).step('refund').status}.")

print(*tools.LOG, sep="\n")
