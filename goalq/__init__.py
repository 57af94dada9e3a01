"""A task queue for goals."""
