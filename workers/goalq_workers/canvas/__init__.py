"""Publishes ready jobs as Celery chains, groups and chords."""
