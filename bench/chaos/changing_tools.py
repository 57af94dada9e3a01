"""Tools that each deploy changes. Even and odd versions differ in signatures, defaults and effects."""

import os

import goalq
from bench.chaos.tools import take_effect, take_keyed_effect, work

VERSION_VARIABLE = "CHAOS_TOOLS_VERSION"
SPECIALIST_VARIABLE = "CHAOS_SPECIALIST"


if int(os.environ.get(VERSION_VARIABLE, 0)) % 2 == 0:

    @goalq.tool
    def ship(topic: str) -> str:
        """Send a parcel."""
        return take_effect(topic=topic)

    @goalq.tool(effect="idempotent")
    def charge(topic: str, currency: str = "USD") -> str:
        """Charge a card."""
        return take_keyed_effect(topic=topic, currency=currency)

    @goalq.tool(approval=True)
    def refund(topic: str, currency: str = "USD") -> str:
        """Pay money back."""
        return take_effect(topic=topic, currency=currency)

    @goalq.tool
    def post(topic: str) -> str:
        """Post a message."""
        return take_effect(topic=topic)

    @goalq.tool
    def mail(topic: str) -> str:
        """Mail a customer."""
        return take_effect(topic=topic)

else:

    @goalq.tool
    def ship(topic: str, carrier: str) -> str:
        """Send a parcel."""
        return take_effect(topic=topic, carrier=carrier)

    @goalq.tool(effect="idempotent")
    def charge(topic: str, currency: str = "EUR", memo: str = "") -> str:
        """Charge a card."""
        return take_keyed_effect(topic=topic, currency=currency, memo=memo)

    @goalq.tool(approval=True)
    def refund(topic: str, currency: str = "EUR") -> str:
        """Pay money back."""
        return take_effect(topic=topic, currency=currency)

    @goalq.tool(effect="idempotent")
    def post(topic: str) -> str:
        """Post a message."""
        return take_keyed_effect(topic=topic)

    @goalq.tool
    def mail(topic: str, cc: str = "") -> str:
        """Mail a customer."""
        return take_effect(topic=topic, cc=cc)


if os.environ.get(SPECIALIST_VARIABLE):

    @goalq.tool(effect="read")
    def track(topic: str) -> str:
        """Find a parcel. Only one worker has this tool."""
        return work()
