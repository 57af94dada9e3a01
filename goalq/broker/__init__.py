"""The Celery app that clients and workers share, and its Redis consumer."""
