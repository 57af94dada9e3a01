"""What is on the shelves."""

STOCK = {"tea": 3, "coffee": 0}


def take(item):
    if not STOCK.get(item):
        print(f"Warning: {item} is out of stock")
        return False
    STOCK[item] -= 1
    print(f"Took one {item}, {STOCK[item]} left")
    return True
