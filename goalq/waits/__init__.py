"""Waits that hold no thread: sleeps, signals and the tasks of a user's Celery app."""
