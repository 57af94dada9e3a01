"""A shop whose writes can be undone. `LOG` stands in for its other systems."""

import time

import goalq

LOG: list[str] = []
REFUNDED: dict[str, int] = {}


def release_stock(result: dict) -> None:
    LOG.append(f"released {result['booking']}")


@goalq.tool(undo=release_stock)
def book(item: str) -> dict:
    """Set an item aside."""
    LOG.append(f"booked {item} as B-1")
    return {"booking": "B-1"}


def void_charge(order: str, amount: int) -> None:
    LOG.append(f"voided {amount} for {order}")


@goalq.tool(undo=void_charge)
def charge(order: str, amount: int) -> None:
    """Charge the order's card."""
    LOG.append(f"charged {amount} for {order}")


@goalq.tool
def ship(booking: str, country: str) -> None:
    """Hand a booked item to the carrier."""
    raise goalq.NothingHappened(f"The carrier does not deliver to {country}.")


@goalq.tool(effect="read")
def refundable(order: str) -> int:
    """Return how much of the order has not been refunded."""
    left = 129 - REFUNDED.get(order, 0)
    time.sleep(0.3)  # Long enough for another ticket to read the same amount.
    return left


@goalq.tool
def refund(order: str, amount: int) -> None:
    """Pay money back."""
    REFUNDED[order] = REFUNDED.get(order, 0) + amount
    LOG.append(f"refunded {amount} for {order}")
