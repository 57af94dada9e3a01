"""The support desk's demo, judged by what the shop's own Celery worker says that it did."""

import subprocess
import sys

from tests.examples.test_examples import EXAMPLES


def test_a_lost_parcel_is_refunded_once_approved_and_a_found_one_is_not():
    command = [sys.executable, "-B", EXAMPLES / "support_desk/demo.py"]
    ran = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=110)
    assert ran.returncode == 0, ran.stdout + ran.stderr[-3000:]
    done = [line.partition("[shop] ")[2] for line in ran.stdout.splitlines() if "[shop]" in line]
    assert [line for line in done if not line.startswith("Ticket")] == [
        "Asked the carrier about A-1001.",
        "Refunded 129 for A-1001.",
        "Email about A-1001: Dear Mei: Your parcel is lost, and we have refunded 129.",
        "Email about A-1001: Dear Mei: Your refund of 129 takes 5 working days.",
        "Asked the carrier about A-1002.",
        "Email about A-1002: Your parcel was found, and arrives on Friday.",
    ]
    assert "Ticket A-1001 is completed." in done
    assert ran.stdout.index("The manager approves") < ran.stdout.index("Refunded 129")
    assert "carrier completed, refund skipped, reply completed" in ran.stdout
