"""Runs jobs: the Celery app, the ReAct loop, tool calls, leases and the sweeper.

`celery -A goalq_workers worker` finds the app in `goalq_workers.celery`.
"""
