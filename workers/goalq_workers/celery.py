"""The app for Celery's own commands, made from the environment's settings."""

from goalq.settings import load_settings
from goalq_workers.application import create_app

app = create_app(load_settings())
