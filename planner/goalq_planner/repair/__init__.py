"""Turns failed steps into a patch of the plan."""
