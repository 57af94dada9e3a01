"""An unsafe tool, for workers that a tripwire can kill."""

from bench.chaos.tools import keep_ledger, send
from tests.crashes.tripwire import lay_tripwire

__all__ = ["keep_ledger", "lay_tripwire", "send"]
