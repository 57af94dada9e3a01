"""A shop's own Celery app. It shares goalq's Redis database, and does not import goalq.

celery -A shop worker --pool solo
python shop.py c-17 A-1001 "The teapot arrived broken."
"""

import os
import sys

from celery import Celery

app = Celery("shop", broker=os.environ["GOALQ_REDIS_URL"])


def ask_for_refund(customer: str, order_id: str, complaint: str) -> str:
    """Returns the id of the goal."""
    fields = {
        "goal": f"Refund order {order_id} in full. The customer wrote: {complaint}",
        "metadata": {"customer": customer},
        "notify": {"task": "shop.refund_changed", "queue": "celery"},
    }
    # A ready plan needs no model. Leave it out, and a model plans the goal from the same tools.
    fields["plan"] = [
        {"id": "order", "tool": "look_up_order", "args": {"order_id": order_id}},
        {"id": "refund", "tool": "refund", "args": {"order_id": order_id, "amount": "${order.paid}"}},
    ]
    return app.send_task("goalq.submit", kwargs={**fields, "max_replans": 0}, queue="goalq").id


@app.task(name="shop.refund_changed")
def refund_changed(goal: dict) -> None:
    """goalq sends this when the goal waits for a person, and again when it ends."""
    if goal["status"] == "waiting":
        wait = goal["waiting"][0]
        print(f"Refund {wait['args']['amount']}? Run: goalq approve {goal['id']} {wait['id']}")
    elif goal["status"] == "completed":
        print(f"Refunded {goal['answer']['refunded']} to {goal['answer']['customer']}.")
    else:
        print(f"No refund for {goal['metadata']['customer']}: {goal['error']}")


if __name__ == "__main__":
    print(ask_for_refund(*sys.argv[1:]))
