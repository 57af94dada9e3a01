"""The planner: goals to plans, failures to patches, graphs to canvas shapes. It uses no Celery or Redis."""
