"""Turns a goal into a plan."""
