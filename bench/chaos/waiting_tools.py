"""The tools whose results come later: by a signal, or from the owner's Celery app."""

import goalq
from bench.chaos import shop_app
from bench.chaos.tools import take_effect

dispatch = goalq.celery_tool(shop_app.dispatch)


@goalq.tool
def export(topic: str) -> str:
    """Start an export, which sends its receipt as a signal."""
    return goalq.wait_for(take_effect(topic=topic))
