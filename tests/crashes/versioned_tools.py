"""Two versions of the same tools, chosen by a variable. Each call writes the arguments that it got."""

import json
import os
import time
from pathlib import Path

import goalq
from bench.chaos import ledger
from bench.chaos.tools import keep_ledger

__all__ = ["keep_ledger"]

VARIABLE = "TOOLS_VERSION"
VERSION = os.environ.get(VARIABLE)


def _ran(**arguments):
    """Version 1 stays inside a call for the order "stuck" until its worker is killed."""
    call = goalq.current_call()
    names = {"goal": call.goal_id, "step": call.step_id, "key": call.idempotency_key}
    ledger.write_as_worker("effect", **names, name=call.tool, receipt=json.dumps(arguments))
    while VERSION == "1" and "stuck" in arguments.values():
        time.sleep(0.05)
    return f"version {VERSION}"


@goalq.tool(effect="read")
def hold():
    """Return once the tools have been deployed."""
    while not Path("gate-deployed").exists():
        time.sleep(0.02)


if VERSION == "1":

    @goalq.tool
    def pay(order: str):
        return _ran(order=order)

    @goalq.tool
    def email(to: str):
        return _ran(to=to)

    @goalq.tool(effect="idempotent")
    def charge(order: str, currency: str = "USD", legacy: bool = True):
        return _ran(order=order, currency=currency)

    @goalq.tool(effect="idempotent")
    def reserve(order: str):
        return _ran(order=order)

    @goalq.tool
    def ship(order: str):
        return _ran(order=order)

    @goalq.tool(effect="idempotent")
    def notify(order: str):
        return _ran(order=order)

    @goalq.tool
    def fax(order: str):
        return _ran(order=order)

    @goalq.tool(approval=True)
    def refund(amount: int, currency: str = "USD"):
        return _ran(amount=amount, currency=currency)

    @goalq.tool(effect="idempotent")
    def book(order: str):
        _ran(order=order)
        raise TimeoutError("no reply")

else:

    @goalq.tool
    def pay(order: str, currency: str):
        return _ran(order=order, currency=currency)

    @goalq.tool
    def email(to: str, cc: str = ""):
        return _ran(to=to, cc=cc)

    @goalq.tool(effect="idempotent")
    def charge(order: str, currency: str = "EUR", memo: str = ""):
        return _ran(order=order, currency=currency)

    @goalq.tool(effect="idempotent")
    def reserve(order_id: str):
        return _ran(order_id=order_id)

    @goalq.tool(effect="idempotent")
    def ship(order: str):
        return _ran(order=order)

    @goalq.tool
    def notify(order: str):
        return _ran(order=order)

    @goalq.tool(approval=True)
    def refund(amount: int, currency: str = "EUR"):
        return _ran(amount=amount, currency=currency)

    @goalq.tool(effect="idempotent")
    def book(order: str, seat: str = "any"):
        return _ran(order=order)

    @goalq.tool(effect="read")
    def pay_status(order: str):
        return _ran(order=order)

    auditor = goalq.Agent(name="auditor", tools=["pay_status"])
