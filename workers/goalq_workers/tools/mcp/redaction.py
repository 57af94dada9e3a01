"""Keeping a server's credentials out of errors and logs."""

import logging
from collections.abc import Mapping

from goalq.security.redaction import Redactor
from goalq.settings import Settings
from goalq_workers.tools.mcp.config import ServerConfig


class Mask(logging.Filter):
    """Covers servers from a JSON file too, which the worker's own settings do not hold."""

    def __init__(self, config: ServerConfig, variables: Mapping[str, str]) -> None:
        super().__init__()
        # Hosted servers often have their key in the URL's path, so the whole URL counts as a secret.
        known = {"server": config.model_dump(), "env": dict(variables), "secret": config.url}
        self._redact = Redactor(Settings.model_validate({"tables": known}))

    def __call__(self, text: str) -> str:
        return self._redact(text)

    def filter(self, record: logging.LogRecord) -> bool:
        if (masked := self(message := record.getMessage())) != message:
            record.msg, record.args = masked, ()
        return True
