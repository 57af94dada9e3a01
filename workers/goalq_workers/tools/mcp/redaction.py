"""Keeping a server's credentials out of errors and logs."""

import logging
from collections.abc import Mapping

from goalq.security.redaction import Redactor
from goalq.settings import Settings
from goalq_workers.tools.mcp.config import ServerConfig


class Mask(logging.Filter):
    """Hides one MCP server's credentials. Those from a JSON file are not in the worker's settings."""

    def __init__(self, config: ServerConfig, variables: Mapping[str, str]) -> None:
        super().__init__()
        # Hosted servers often have their key in the URL's path, so the whole URL counts as a secret.
        known = {"server": config.model_dump(), "env": dict(variables), "secret": config.url}
        self._redact = Redactor(Settings.model_validate({"tables": known}))

    def __call__(self, text: str) -> str:
        """Return the text with the credentials hidden."""
        return self._redact(text)

    def filter(self, record: logging.LogRecord) -> bool:
        """Redact a log record in place."""
        if (masked := self(message := record.getMessage())) != message:
            record.msg, record.args = masked, ()
        return True
