"""The tools of tau-bench's retail shop, written from its policy and gold actions."""

import json
from functools import cached_property
from typing import Any, Literal

from goalq_workers.tools.builtin.calculator import calculator

Record = dict[str, Any]


class Refused(Exception):
    """The shop does not allow the call, and nothing has changed."""


class Shop:
    """One task's own copy of the shop's records. Each public method is a tool."""

    def __init__(self, database: bytes) -> None:
        self._database = database

    @cached_property
    def tables(self) -> dict[str, dict[str, Record]]:
        return json.loads(self._database)

    def find_user_id_by_email(self, email: str) -> str:
        """Find a user's id by their email address."""
        return self._find_user(lambda user: user["email"].lower() == email.lower())

    def find_user_id_by_name_zip(self, first_name: str, last_name: str, zip: str) -> str:
        """Find a user's id by their name and zip code."""
        name = {"first_name": first_name.lower(), "last_name": last_name.lower()}
        return self._find_user(
            lambda user: (
                user["address"]["zip"] == zip and all(user["name"][k].lower() == name[k] for k in name)
            )
        )

    def get_user_details(self, user_id: str) -> Record:
        """Get a user's address, email, payment methods and order ids."""
        return self._record("user", user_id)

    def get_order_details(self, order_id: str) -> Record:
        """Get an order's status, items, address and payments. An order id starts with '#'."""
        return self._record("order", order_id)

    def get_product_details(self, product_id: str) -> Record:
        """Get a product's variants, each with its item id, options, price and availability."""
        return self._record("product", product_id)

    def list_all_product_types(self) -> dict[str, str]:
        """List the name and the product id of every product."""
        return {product["name"]: product["product_id"] for product in self.tables["products"].values()}

    def calculate(self, expression: str) -> float:
        """Work out an arithmetic expression."""
        try:
            return round(calculator(expression), 2)
        except Exception as error:
            raise Refused(str(error)) from None

    def transfer_to_human_agents(self, summary: str) -> str:
        """Hand the ticket to a person, with a summary of the request."""
        return "Transferred."

    def cancel_pending_order(
        self, order_id: str, reason: Literal["no longer needed", "ordered by mistake"]
    ) -> Record:
        """Cancel a pending order, and refund its payments."""
        order = self._order(order_id, "pending")
        for payment in list(order["payment_history"]):
            self._pay(order, payment["payment_method_id"], -payment["amount"])
        order.update(status="cancelled", cancel_reason=reason)
        return order

    def modify_user_address(
        self, user_id: str, address1: str, address2: str, city: str, state: str, country: str, zip: str
    ) -> Record:
        """Change a user's default address."""
        user = self._record("user", user_id)
        user["address"].update(
            address1=address1, address2=address2, city=city, state=state, country=country, zip=zip
        )
        return user

    def modify_pending_order_address(
        self, order_id: str, address1: str, address2: str, city: str, state: str, country: str, zip: str
    ) -> Record:
        """Change the shipping address of a pending order."""
        order = self._order(order_id, "pending")
        order["address"].update(
            address1=address1, address2=address2, city=city, state=state, country=country, zip=zip
        )
        return order

    def modify_pending_order_payment(self, order_id: str, payment_method_id: str) -> Record:
        """Pay for a pending order with another method, and refund the first."""
        order = self._order(order_id, "pending")
        paid, *later = order["payment_history"]
        if later or paid["payment_method_id"] == payment_method_id:
            raise Refused("the payment method can be changed once, and only to a different one")
        self._check_funds(order, payment_method_id, paid["amount"])
        self._pay(order, payment_method_id, paid["amount"])
        self._pay(order, paid["payment_method_id"], -paid["amount"])
        return order

    def modify_pending_order_items(
        self, order_id: str, item_ids: list[str], new_item_ids: list[str], payment_method_id: str
    ) -> Record:
        """Swap items of a pending order for other variants, and settle the difference. Works only once."""
        order = self._order(order_id, "pending")
        swaps, difference = self._swaps(order, item_ids, new_item_ids, payment_method_id)
        self._pay(order, payment_method_id, difference)
        for item, variant in swaps:
            item.update(item_id=variant["item_id"], price=variant["price"], options=variant["options"])
        order["status"] = "pending (item modified)"
        return order

    def exchange_delivered_order_items(
        self, order_id: str, item_ids: list[str], new_item_ids: list[str], payment_method_id: str
    ) -> Record:
        """Ask to exchange items of a delivered order for other variants. Works only once."""
        order = self._order(order_id, "delivered")
        _, difference = self._swaps(order, item_ids, new_item_ids, payment_method_id)
        order.update(
            status="exchange requested",
            exchange_items=sorted(item_ids),
            exchange_new_items=sorted(new_item_ids),
            exchange_payment_method_id=payment_method_id,
            exchange_price_difference=difference,
        )
        return order

    def return_delivered_order_items(
        self, order_id: str, item_ids: list[str], payment_method_id: str
    ) -> Record:
        """Ask to return items of a delivered order. Works only once."""
        order = self._order(order_id, "delivered")
        is_original = payment_method_id == order["payment_history"][0]["payment_method_id"]
        if self._method(order, payment_method_id)["source"] != "gift_card" and not is_original:
            raise Refused("a refund goes to the original payment method or to a gift card")
        _items(order, item_ids)
        order.update(
            status="return requested",
            return_items=sorted(item_ids),
            return_payment_method_id=payment_method_id,
        )
        return order

    def _find_user(self, matches) -> str:
        for user_id, user in self.tables["users"].items():
            if matches(user):
                return user_id
        raise Refused("there is no such user")

    def _record(self, kind: str, record_id: str) -> Record:
        if record_id not in self.tables[f"{kind}s"]:
            raise Refused(f"there is no such {kind}")
        return self.tables[f"{kind}s"][record_id]

    def _order(self, order_id: str, status: str) -> Record:
        order = self._record("order", order_id)
        if order["status"] != status:
            raise Refused(f"the order is {order['status']}, not {status}")
        return order

    def _method(self, order: Record, method_id: str) -> Record:
        methods = self._record("user", order["user_id"])["payment_methods"]
        if method_id not in methods:
            raise Refused("the user has no such payment method")
        return methods[method_id]

    def _check_funds(self, order: Record, method_id: str, amount: float) -> None:
        if self._method(order, method_id).get("balance", amount) < amount:
            raise Refused("the gift card's balance is too low")

    def _pay(self, order: Record, method_id: str, amount: float) -> None:
        """Record a payment or, if the amount is not positive, a refund."""
        kind = "payment" if amount > 0 else "refund"
        order["payment_history"].append(
            {"transaction_type": kind, "amount": abs(amount), "payment_method_id": method_id}
        )
        if "balance" in (method := self._method(order, method_id)):
            method["balance"] = round(method["balance"] - amount, 2)

    def _swaps(
        self, order: Record, item_ids: list[str], new_item_ids: list[str], method_id: str
    ) -> tuple[list[tuple[Record, Record]], float]:
        """Check a swap of items. Returns each item with its new variant, and the price difference."""
        if len(item_ids) != len(new_item_ids):
            raise Refused("give one new item for each item")
        swaps = []
        for item, new_id in zip(_items(order, item_ids), new_item_ids, strict=True):
            variant = self._record("product", item["product_id"])["variants"].get(new_id)
            if variant is None or not variant["available"]:
                raise Refused(f"{new_id} is not an available variant of {item['name']}")
            swaps.append((item, variant))
        difference = round(sum(variant["price"] - item["price"] for item, variant in swaps), 2)
        self._check_funds(order, method_id, difference)
        return swaps, difference


def _items(order: Record, item_ids: list[str]) -> list[Record]:
    """A different item of the order for each id. An order may hold one variant several times."""
    left, found = list(order["items"]), []
    for item_id in item_ids:
        ids = [item["item_id"] for item in left]
        if item_id not in ids:
            raise Refused(f"the order has no item {item_id}, or not that many")
        found.append(left.pop(ids.index(item_id)))
    return found
