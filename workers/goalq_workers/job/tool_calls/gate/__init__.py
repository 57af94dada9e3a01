"""The gate: the rules that a call meets just before its start is recorded."""
