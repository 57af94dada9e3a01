"""The shop's existing Celery app. It has a broker of its own, and does not import goalq."""

import os

from celery import Celery

app = Celery("shop", broker=os.environ["SHOP_BROKER_URL"], backend=os.environ["SHOP_BROKER_URL"])
app.conf.worker_redirect_stdouts = False

ORDERS = {"A-1001": {"item": "teapot", "paid": 129.0}, "A-1002": {"item": "mug", "paid": 19.0}}
SESSIONS = {"session-of-mei": "A-1001", "session-of-ravi": "A-1002"}


def report(text: str) -> None:
    """Stand in for a payment provider, a mail server and the staff's chat."""
    print(f"  [shop] {text}\n", end="", flush=True)


def get_order(number: str, session: str) -> dict:
    """Stand in for the shop's web API, which shows an order only to its customer."""
    if SESSIONS.get(session) != number:
        raise PermissionError(f"The session {session} may not see order {number}.")
    return ORDERS[number]


@app.task
def trace_parcel(number: str) -> None:
    """Ask the carrier to look for an order's parcel. The carrier replies by webhook, within days."""
    report(f"Asked the carrier about {number}.")


@app.task
def refund(number: str, amount: float) -> dict:
    """Pay money back for an order."""
    report(f"Refunded {amount:g} for {number}.")
    return {"refunded": amount}


@app.task
def send_email(number: str, text: str) -> str:
    """Write to the customer of an order."""
    report(f"Email about {number}: {text}")
    return "sent"


@app.task
def ticket_changed(goal: dict) -> None:
    """goalq sends this when a ticket waits for a person, and when it ends."""
    report(f"Ticket {goal['metadata']['order']} is {goal['status']}.")
