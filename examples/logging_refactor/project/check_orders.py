"""The project's own tests."""

import unittest

from orders import order


class Orders(unittest.TestCase):
    def test_what_is_in_stock_is_sent(self):
        self.assertEqual(order(["tea", "coffee"]), ["tea"])

    def test_an_order_may_come_to_nothing(self):
        self.assertEqual(order(["coffee"]), [])
