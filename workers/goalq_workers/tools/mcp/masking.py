"""Keeping a server's credentials out of errors and logs."""

import logging
import re
from collections.abc import Iterable
from urllib.parse import quote, unquote

from goalq_workers.tools.mcp.config import ServerConfig

# Masking shorter values, such as DEBUG=1, would garble every message.
_SHORTEST = 6
_IN_ADDRESS = re.compile(r"://[^/:@\s]*:([^@\s]+)@|[?&][^=&\s]+=([^&\s]+)")
_AFTER_FLAG = re.compile(r"(?:key|token|secret|password|bearer)[= ](\S+)", re.IGNORECASE)


class Mask(logging.Filter):
    """Any value that the user hands to a server may be a secret, and servers echo them in their errors."""

    def __init__(self, config: ServerConfig, variables: Iterable[str]) -> None:
        super().__init__()
        values = {*variables, *config.env.values(), *config.headers.values(), config.url or ""}
        line = " ".join([*values, *config.args])
        values |= {word for header in config.headers.values() for word in header.split()[1:]}
        values |= {password or query for password, query in _IN_ADDRESS.findall(line)}
        values |= set(_AFTER_FLAG.findall(line))
        forms = {form for value in values for form in (value.strip(), quote(value), unquote(value))}
        self._secrets = sorted((form for form in forms if len(form) >= _SHORTEST), key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text

    def filter(self, record: logging.LogRecord) -> bool:
        if (masked := self(message := record.getMessage())) != message:
            record.msg, record.args = masked, ()
        return True
