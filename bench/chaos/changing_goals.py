"""A goal that calls the tools which deploys change."""

import re

from bench.chaos.goals import ANSWER, Errand, step
from goalq.testing import call
from goalq.testing.scripted_model.protocol import Reply, Request

KIND = "changing tools"
# A task step that ships a parcel with the arguments that its worker's version takes.
PARCEL = "parcel"
# A task step that makes the call of the step `mail` again. The owner rejects that.
REMINDER = "reminder"
CARRIER = {"carrier": "rail"}
# A deploy matters most to a worker that is killed inside one of these.
INTERRUPTIBLE = ("ship", "charge", "post")


def changing_errand() -> Errand:
    """A goal that calls the changing tools, and a tool that only one worker has."""
    steps = [step(tool, tool) for tool in ("charge", "refund", "post", "mail")]
    steps += [step(PARCEL, "task"), step(REMINDER, "task", "mail")]
    steps += [step("track", "track", PARCEL)]
    fields = {"goal": f"An errand: {KIND}", "plan": {"steps": steps}}
    return Errand(KIND, fields, _reply, ANSWER, None, frozenset({"charge", "refund", "post", "mail", PARCEL}))


def _reply(request: Request) -> Reply:
    if request.role == "answer":
        return ANSWER
    told = " ".join(request.observations)
    if request.step == REMINDER:
        return "It was sent before." if told else call("mail", topic="mail")
    if re.search(r"receipt-\w+", told):
        return "Shipped."
    # Like a real model, it calls again when it is told that its call was not made.
    (ship,) = (tool["function"] for tool in request.body["tools"] if tool["function"]["name"] == "ship")
    return call("ship", topic=PARCEL, **CARRIER if "carrier" in ship["parameters"]["properties"] else {})
