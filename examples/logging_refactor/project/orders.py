"""Taking orders."""

from stock import take


def order(items):
    print(f"New order of {len(items)} items")
    sent = [item for item in items if take(item)]
    if not sent:
        print("Error: nothing in the order could be sent")
    return sent
