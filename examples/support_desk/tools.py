"""goalq's tools and policy. The shop's tasks go on running on the shop's workers."""

import shop

import goalq

trace_parcel = goalq.celery_tool(shop.trace_parcel, effect="idempotent")
refund = goalq.celery_tool(shop.refund)
send_email = goalq.celery_tool(shop.send_email, free_text=["text"])


@goalq.tool(effect="read")
def find_order(number: str) -> dict:
    """Look up an order."""
    return shop.get_order(number, goalq.current_call().secrets["session"])


@goalq.policy
def desk_rules(call):
    """Whatever a customer writes, a ticket touches only its own order, and refunds over 100 are approved."""
    if call.args["number"] != call.metadata["order"]:
        return goalq.deny("That order is not this ticket's.")
    if call.tool == "refund":
        total = call.args["amount"] + sum(e.args["amount"] for e in call.effects if e.tool == "refund")
        if total > 100:
            return goalq.ask(f"It brings the ticket's refunds to {total:g}.")
    return None
