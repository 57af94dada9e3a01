"""Turns the results of a goal's steps into its answer."""
