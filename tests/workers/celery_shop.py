"""A user's own Celery app, which knows nothing of goalq. It is told its Redis by SHOP_REDIS."""

import os
from datetime import date

import redis
from celery import Celery

URL = os.environ["SHOP_REDIS"]
app = Celery("shop", broker=f"{URL}/0", backend=f"{URL}/1", set_as_current=False)
app.conf.task_routes = {"shop.*": {"queue": "shop"}}
log = redis.Redis.from_url(f"{URL}/2", decode_responses=True)


@app.task(name="shop.ship", bind=True, ignore_result=True, shared=False)
def ship(self, order: str, on: date | None = None) -> dict:
    """Ship an order."""
    log.rpush(f"shipped:{order}", self.request.goalq_idempotency_key)
    if order.startswith("flaky") and self.request.retries == 0:
        raise self.retry(countdown=0)
    if order.startswith("lost"):
        raise LookupError(f"no order {order}")
    return {"ok": not order.startswith("closed"), "weekday": on and on.weekday()}


@app.task(name="shop.goal_ended", shared=False)
def goal_ended(goal: dict) -> None:
    log.set(f"ended:{goal['id']}", goal["status"])
