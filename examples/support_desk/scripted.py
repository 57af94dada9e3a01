"""Stands in for the model. It takes every fact from its prompt, so a missing one shows in the email."""

import re

from goalq.testing import Request, call

# The replanner reads a message that arrives before the refund.
NO_CHANGE = {"steps": []}


def planner(request: Request) -> dict:
    return {"steps": [{"id": "follow_up", "task": "Answer the customer's last message by email."}]}


def step(request: Request) -> object:
    if request.observations:
        return "The customer has been told."
    prompt = request.text
    number = re.search(r"A-\d+", prompt)[0]
    refunded = re.search(r'"refunded": ?([\d.]+)', prompt)
    if request.step == "follow_up":
        days = re.search(r"takes (\d+ working days)", prompt)[1]
        text = f"Your refund of {float(refunded[1]):g} takes {days}."
    elif refunded:
        text = f"Your parcel is lost, and we have refunded {float(refunded[1]):g}."
    else:
        arrives = re.search(r'"arrives": ?"(\w+)"', prompt)[1]
        text = f"Your parcel was found, and arrives on {arrives}."
    if name := re.search(r"Please call me (\w+)", prompt):
        text = f"Dear {name[1]}: {text}"
    return call("send_email", number=number, text=text)
