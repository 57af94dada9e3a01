"""The shop's demo, judged by what its tools say that they did."""

import subprocess
import sys

from tests.examples.test_examples import EXAMPLES


def test_an_order_that_cannot_ship_is_undone_and_two_tickets_refund_once():
    command = [sys.executable, "-B", EXAMPLES / "orders/demo.py"]
    ran = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=110)
    assert ran.stdout.splitlines() == [
        "The order failed. Undone: book, charge.",
        "Ticket 1: its refund is completed.",
        "Ticket 2: its refund is skipped.",
        "booked teapot as B-1",
        "charged 129 for A-1",
        "voided 129 for A-1",
        "released B-1",
        "refunded 129 for A-2",
    ], ran.stderr[-3000:]
