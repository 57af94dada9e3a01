"""Lists of the hosts that goalq may send requests to."""

import re
from collections.abc import Iterable
from urllib.parse import urlsplit

_DEFAULT_PORTS = {"http": 80, "https": 443}
# URL parsers disagree about these, so the host that is checked might not be the one that is reached.
_AMBIGUOUS = re.compile(r"[\x00-\x20\x7f\\%]")
_AUTHORITY = re.compile(r"https?://([^/?#]*)", re.IGNORECASE)


def allows(hosts: Iterable[str], url: str) -> bool:
    """Whether `url` is HTTP or HTTPS to a listed host.

    An entry is `example.com` (any port), `example.com:8443`, or `*.example.com` (its subdomains alone).
    """
    authority = _AUTHORITY.match(url)
    if not authority or not (target := _host_and_port(authority[1].rpartition("@")[2])):
        return False
    if "\\" in authority[1] or "*" in target[0]:
        return False
    host, port = target[0], target[1] or _DEFAULT_PORTS[url.partition(":")[0].lower()]
    entries = filter(None, map(_entry, hosts))
    return any(_covers(listed, host) and listed_port in (None, port) for listed, listed_port in entries)


def is_entry(text: str) -> bool:
    """Whether `text` has the form of an entry. A whole URL or a lone `*` has not, and would match nothing."""
    return _entry(text) is not None


def _entry(text: str) -> tuple[str, int | None] | None:
    entry = None if re.search(r"[/@?#]", text) else _host_and_port(text.strip())
    return entry if entry and "*" not in entry[0].removeprefix("*.") else None


def _host_and_port(authority: str) -> tuple[str, int | None] | None:
    try:
        parts = urlsplit(f"//{authority}")
        if not parts.hostname or parts.port == 0 or _AMBIGUOUS.search(authority):
            return None
        host = parts.hostname.removesuffix(".")
        # The two IDNA standards send a name such as faß.de to different hosts; write those in punycode.
        return None if re.search("[ßς\u200c\u200d]", host) else (host.encode("idna").decode(), parts.port)
    except ValueError:
        return None


def _covers(listed: str, host: str) -> bool:
    return host.endswith(listed[1:]) if listed.startswith("*.") else host == listed
