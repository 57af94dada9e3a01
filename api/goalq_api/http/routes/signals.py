"""Signals, with which other systems wake the steps that wait for them."""

from fastapi import Response

from goalq.waits.models import SignalReceipt
from goalq_api.http.bodies import Data, reply
from goalq_api.http.dependencies import ClientDep
from goalq_api.http.models import NewSignal
from goalq_api.http.openapi import takes
from goalq_api.http.routes import tenant_router

router = tenant_router("signals")


@router.post("/signals/{name:text}", response_model=SignalReceipt, **takes(NewSignal, required=False))
def send_signal(client: ClientDep, name: str, data: Data) -> Response:
    """Wake the steps that wait for this name, now or later. The first payload under a name stands."""
    return reply(client.signal(name, data.read_as(NewSignal).payload))


@router.put("/signals/{name:text}", response_model=SignalReceipt, **takes(NewSignal, required=False))
def replace_signal(client: ClientDep, name: str, data: Data) -> Response:
    """Send a signal whose payload replaces any earlier one."""
    return reply(client.signal(name, data.read_as(NewSignal).payload, replace=True))


@router.delete("/signals/{name:text}", status_code=204)
def withdraw_signal(client: ClientDep, name: str) -> None:
    """Forget a signal's payload."""
    client.withdraw_signal(name)
