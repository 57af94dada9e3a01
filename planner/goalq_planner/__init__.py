"""Decides: a goal becomes a plan, a failure a patch, a graph a canvas shape. No Celery, no Redis."""
