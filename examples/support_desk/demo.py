"""Play the customers, the carrier and the manager through two tickets.

python examples/support_desk/demo.py [--real]
"""

import json
import os
import sys
from contextlib import ExitStack
from urllib.request import Request, urlopen

import desk
import scripted
import services

import goalq
from goalq.testing import ScriptedModel

PATIENCE_SECONDS = 120


def post(url: str, body: dict) -> None:
    request = Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    urlopen(request, timeout=PATIENCE_SECONDS).close()


def until_the_carrier_is_awaited(ticket: goalq.Handle) -> None:
    for event in ticket.events(timeout=PATIENCE_SECONDS):
        if event.step == "carrier" and event.data.get("waits_for"):
            print(f"The ticket waits for {event.data['waits_for']}, until {event.data['waits_until']}.")
            return


def finish(ticket: goalq.Handle) -> None:
    goal = ticket.wait(PATIENCE_SECONDS)
    print("Steps:", ", ".join(f"{step.id} {step.status}" for step in goal.steps))
    if goal.status != "completed":
        sys.exit(f"The ticket is {goal.status}. {goal.error or ''}")


def lost_parcel(client: goalq.Client, api: str) -> None:
    print("A customer: My teapot has not come.")
    ticket = desk.open_ticket(client, "A-1001", "My teapot has not come.", "session-of-mei")
    until_the_carrier_is_awaited(ticket)

    print("The customer, meanwhile: Please call me Mei.")
    desk.customer_wrote(client, ticket, "Please call me Mei.", "session-of-mei")

    print("The carrier's webhook: it is lost.")
    post(f"{api}/v1/signals/carrier:A-1001", {"payload": {"found": False}})

    (wait,) = ticket.wait(PATIENCE_SECONDS).waiting
    print(f"The manager approves {wait.tool} {wait.args}.")
    post(f"{api}/v1/goals/{ticket.id}/waiting/{wait.id}/approve", {"by": "manager"})
    finish(ticket)

    print("The customer, next day: When will I see the money?")
    finish(desk.customer_wrote(client, ticket, "When will I see the money?", "session-of-mei"))


def found_parcel(client: goalq.Client, api: str) -> None:
    print("\nThe carrier's webhook, before anyone has asked: another parcel is found.")
    post(f"{api}/v1/signals/carrier:A-1002", {"payload": {"found": True, "arrives": "Friday"}})
    print("Its customer: Where is my mug?")
    finish(desk.open_ticket(client, "A-1002", "Where is my mug?", "session-of-ravi"))


def main() -> None:
    sys.stdout.reconfigure(line_buffering=True, write_through=False)  # Other processes print here too.
    with ExitStack() as stack:
        variables = {}
        if "--real" not in sys.argv:
            roles = {"planner": scripted.planner, "step": scripted.step, "replanner": scripted.NO_CHANGE}
            model = stack.enter_context(ScriptedModel(**roles))
            # No setting of yours may send a scripted run to a provider.
            variables = model.env | {"GOALQ_PLANNER_MODEL": model.name, "GOALQ_CONFIG": os.devnull}
        client, api = stack.enter_context(services.running(variables))
        lost_parcel(client, api)
        found_parcel(client, api)


if __name__ == "__main__":
    main()
