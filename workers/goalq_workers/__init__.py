"""Does: the Celery app, `advance`, the ReAct loop, tool calls, leases and the sweeper."""
