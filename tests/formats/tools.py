"""The tools of the saved goals. While a store is being saved, the slow ones never return."""

import os
import threading

import goalq

calls = []
voided = []


def note(slow=False):
    call = goalq.current_call()
    calls.append((call.goal_id, call.step_id))
    if slow and os.environ.get("SAVING_A_STORE"):
        threading.Event().wait()


@goalq.tool(effect="read")
def echo(value=None, slow: bool = False):
    """Give the value back."""
    note(slow)
    return value


@goalq.tool
def email(to: str, slow: bool = False):
    """Send an email."""
    note(slow)
    return f"sent to {to}"


@goalq.tool(effect="idempotent")
def attach():
    """Save a file."""
    note()
    return goalq.save_artifact("茶.bin", b"\xff\x00tea")


@goalq.tool(effect="read")
def repeat(times: int):
    """Give a long text."""
    note()
    return "x" * times


def void(result):
    note()
    voided.append(result)


@goalq.tool(undo=void)
def charge(order: str):
    """Charge an order's card."""
    note()
    return f"charge of {order}"


@goalq.tool(effect="read")
def decline():
    """Fail."""
    raise ValueError("out of stock")


@goalq.tool
def sign_in(user: str):
    """Give the length of the caller's token."""
    note()
    return len(goalq.current_call().secrets["token"])
