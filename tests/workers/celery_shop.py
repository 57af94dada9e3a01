"""A user's own Celery app, which knows nothing of goalq. It is told its Redis by SHOP_REDIS."""

import os
from datetime import date
from decimal import Decimal

import redis
from celery import Celery, Task
from celery.exceptions import Ignore
from pydantic import BaseModel

URL = os.environ["SHOP_REDIS"]
app = Celery("shop", broker=f"{URL}/0", backend=f"{URL}/1", set_as_current=False)
app.conf.task_routes = {"shop.*": {"queue": "shop"}}
log = redis.Redis.from_url(f"{URL}/2", decode_responses=True)


@app.task(name="shop.ship", bind=True, shared=False)
def ship(self, order: str, on: date | None = None) -> dict:
    """Ship an order."""
    log.rpush(f"shipped:{order}", self.request.goalq_idempotency_key)
    if order.startswith("flaky") and self.request.retries == 0:
        raise self.retry(countdown=0)
    if order.startswith("lost"):
        raise LookupError(f"no order {order}")
    return {"ok": not order.startswith("closed"), "weekday": on and on.weekday()}


@app.task(name="shop.recall", shared=False)
def recall(order: str, result: dict) -> None:
    log.rpush(f"shipped:{order}", f"recalled {result['ok']} by {os.getpid()}")


@app.task(name="shop.goal_ended", shared=False)
def goal_ended(goal: dict) -> None:
    log.set(f"ended:{goal['id']}", goal["status"])


class Line(BaseModel):
    due: date
    amount: Decimal


class OwnSender(Task):
    """Sends under an id of its own, as a task that allows one instance of itself does."""

    def apply_async(self, args=None, kwargs=None, **options):
        return super().apply_async(args, kwargs, **options | {"task_id": os.urandom(8).hex()})


def task(function=None, **options):
    if function is None:
        return lambda function: task(function, **options)
    return app.task(name=f"shop.{function.__name__}", shared=False, **options)(function)


@task
def nested(days: list[date], amounts: dict[str, list[Decimal]], fee: Decimal = Decimal("0.5")) -> str:
    return repr([days, amounts, fee])


@task(pydantic=True)
def validated(line: Line) -> Line:
    return Line(due=line.due, amount=line.amount * 2)


@task(base=OwnSender)
def single(n: int) -> int:
    return n


@task(autoretry_for=[KeyError], retry_kwargs={"countdown": 0, "max_retries": 1})
def gives_up(n: int) -> int:
    raise KeyError("no stock")


@task(bind=True)
def own_state(self, state: str, meta: dict | str | None = None) -> None:
    self.update_state(state=state, meta=meta)
    raise Ignore


@task(bind=True)
def terminated(self, order: str) -> None:
    """Store what a worker stores when an operator terminates a task."""
    log.rpush(f"shipped:{order}", "once")
    self.backend.mark_as_revoked(self.request.id, "terminated")
    raise Ignore
