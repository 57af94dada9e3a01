"""Finds the user's own Celery app, through whose broker a `notify` task is sent."""

from functools import cache
from typing import Any

from celery import Celery
from celery.app.utils import find_app

from goalq.errors import SetupError, describe_error
from goalq.settings import Settings, variable
from goalq.tools.toolbox import Toolbox
from goalq.waits.celery_tool import CeleryTool

_find_app = cache(find_app)


def app_for_task(name: str, settings: Settings, toolbox: Toolbox) -> Any:
    """Return the app of `notify_app`, or else that of a Celery tool if it has the task. None if neither."""
    of_tools = (tool.task.app for tool in toolbox.tools.values() if isinstance(tool, CeleryTool))
    return notify_app(settings) or next((app for app in of_tools if name in app.tasks), None)


def notify_app(settings: Settings) -> Any:
    """Import the app that the setting names, if it names one. Raises SetupError."""
    if not (path := settings.notify_app):
        return None
    try:
        app = _find_app(path)
    except Exception as error:
        raise SetupError(f"Cannot load {variable('notify_app')}, {path}: {describe_error(error)}") from error
    if not isinstance(app, Celery):
        raise SetupError(f"{variable('notify_app')} must name a Celery app, and {path} is not one.")
    return app
