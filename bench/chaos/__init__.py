"""Goals on real workers and a real Redis that are being broken, checked against an outside ledger."""
