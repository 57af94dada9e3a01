"""The owner's own Celery app, whose task goalq calls as a tool. Its broker and worker are never harmed."""

import json
import os
from uuid import uuid4

from celery import Celery

from bench.chaos import ledger

BROKER_VARIABLE = "CHAOS_SHOP_BROKER"
QUEUE = "celery"

app = Celery("shop", set_as_current=False)
app.conf.broker_url = app.conf.result_backend = os.environ.get(BROKER_VARIABLE)
# A task then stays in the broker until it has ended, which tells the owner that it may yet have its effect.
app.conf.task_acks_late = True


@app.task(bind=True, shared=False)
def dispatch(self, topic: str) -> str:
    """Hand a parcel to the carrier."""
    call = {"goal": self.request.goalq_goal_id, "step": topic, "key": self.request.goalq_idempotency_key}
    receipt = f"receipt-{uuid4().hex}"
    ledger.write_as_worker(
        "effect", **call, name="dispatch", receipt=receipt, args=json.dumps({"topic": topic})
    )
    return receipt
