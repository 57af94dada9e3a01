"""The options that may follow `?` in a Redis URL."""

import ssl
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from goalq.errors import SetupError

FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
VERIFY_MODES = {"required": ssl.CERT_REQUIRED, "optional": ssl.CERT_OPTIONAL, "none": ssl.CERT_NONE}


def malformed(problem: str) -> SetupError:
    """Build the error for an invalid Redis URL."""
    return SetupError(f"The Redis URL (GOALQ_REDIS_URL) is not valid: {problem}.")


def _one_of(choices: Mapping[str, Any], name: str, text: str) -> Any:
    if text not in choices:
        raise malformed(f"{name} must be one of {', '.join(choices)}")
    return choices[text]


def _flag(name: str, text: str) -> Any:
    return _one_of(FLAGS, name, text.lower())


def _verify_mode(name: str, text: str) -> Any:
    # Celery's manual spells these CERT_REQUIRED, and redis-py's required.
    return _one_of(VERIFY_MODES, name, text.lower().removeprefix("cert_"))


def _file(name: str, text: str) -> str:
    if not text or not Path(text).exists():
        raise malformed(f"{name} names {text!r}, which does not exist")
    return str(Path(text).absolute())


def _text(name: str, text: str) -> str:
    return text


READERS: dict[str, Callable[[str, str], Any]] = {
    "db": _text,
    "username": _text,
    "password": _text,
    "ssl_ca_certs": _file,
    "ssl_ca_path": _file,
    "ssl_certfile": _file,
    "ssl_keyfile": _file,
    "ssl_password": _text,
    "ssl_cert_reqs": _verify_mode,
    "ssl_check_hostname": _flag,
    "sentinel_username": _text,
    "sentinel_password": _text,
    "sentinel_ssl": _flag,
}


def read_options(query: str) -> dict[str, Any]:
    """Parse a URL's query into typed options. Raises SetupError for an unknown one."""
    # Not parse_qsl, which would turn the + of a base64 password into a space.
    pairs = [pair.partition("=") for pair in query.split("&") if pair]
    return {name: _reader(name)(name, unquote(text)) for name, _, text in pairs}


def _reader(name: str) -> Callable[[str, str], Any]:
    if name in READERS:
        return READERS[name]
    close = get_close_matches(name, READERS, n=1, cutoff=0.8)
    hint = f"Did you mean {close[0]}? " if close else ""
    raise malformed(
        f"it has an unknown option, or a password with ? (write %3F) or & (write %26). "
        f"{hint}The options are {', '.join(READERS)}"
    )


def tls_options(options: Mapping[str, Any], *, encrypted: bool) -> dict[str, Any]:
    """redis-py's `ssl_` arguments, verifying by default; empty for a plain connection."""
    given = {name: value for name, value in options.items() if name.startswith("ssl_")}
    if not encrypted and (given or options.get("sentinel_ssl")):
        raise malformed("TLS options need rediss:// or sentinels://")
    if "ssl_keyfile" in given and "ssl_certfile" not in given:
        raise malformed("ssl_keyfile needs ssl_certfile beside it")
    return {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True} | given if encrypted else {}
