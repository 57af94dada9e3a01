"""Reads plans, patches and results from a model's reply."""
