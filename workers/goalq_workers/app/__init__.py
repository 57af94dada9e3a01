"""The workers' Celery app and its tasks."""
