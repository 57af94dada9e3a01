"""The tools of goalq's worker. The model never sees the customer, so it cannot be talked into another's."""

import goalq

ORDERS = {
    "c-17": {"A-1001": {"item": "teapot", "paid": 129.0}},
    "c-18": {"A-1002": {"item": "kettle", "paid": 349.0}},
}


def _order(order_id: str) -> dict:
    orders = ORDERS.get(goalq.current_call().metadata["customer"], {})
    if order_id not in orders:
        raise LookupError(f"This customer has no order {order_id}.")
    return orders[order_id]


@goalq.tool(effect="read")
def look_up_order(order_id: str) -> dict:
    """Find one of the customer's orders."""
    return _order(order_id)


@goalq.tool(approval=True)
def refund(order_id: str, amount: float) -> dict:
    """Pay money back for one of the customer's orders."""
    if not 0 < amount <= _order(order_id)["paid"]:
        raise ValueError("A refund must be more than 0, and no more than was paid.")
    # A real one would pay here, and pass `idempotency_key` to the payment provider.
    return {"order_id": order_id, "refunded": amount, "customer": goalq.current_call().metadata["customer"]}
