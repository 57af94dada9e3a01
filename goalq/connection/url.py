"""Read a Redis URL once, since redis-py, kombu and Celery each read one differently.

No message here quotes the URL: in a malformed one, any part may be a piece of the password.
"""

import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import SplitResult, unquote

from goalq.connection.url_options import malformed, read_options, tls_options
from goalq.errors import SetupError

DEFAULT_PORTS = {"redis": 6379, "rediss": 6379, "sentinel": 26379, "sentinels": 26379}
HOST = re.compile(r"(?:\[(?P<ipv6>[0-9a-fA-F:.]+)\]|(?P<name>[\w.-]+))(?::(?P<port>[0-9]{1,5}))?")
ESCAPE_HINT = "In a password, write / as %2F, ? as %3F and # as %23"


@dataclass(frozen=True)
class Address:
    """One server, one unix socket, or the sentinels that know where `master` is."""

    scheme: str
    hosts: tuple[tuple[str, int], ...]
    socket: str | None
    master: str | None
    db: int
    login: dict[str, str] = field(repr=False)
    sentinel_login: dict[str, str] = field(repr=False)
    tls: dict[str, Any] = field(repr=False)
    sentinel_tls: dict[str, Any] = field(repr=False)


def parse(url: str) -> Address:
    """Parse a Redis URL. Raises SetupError."""
    parts = _split(url.strip())
    options = read_options(parts.query)
    is_socket, is_sentinel = parts.scheme == "unix", parts.scheme.startswith("sentinel")
    if not is_sentinel and any(name.startswith("sentinel_") for name in options):
        raise malformed("sentinel_ options need a sentinel:// URL")
    master, db = _master_and_db(parts.path) if is_sentinel else (None, "" if is_socket else parts.path)
    tls = tls_options(options, encrypted=parts.scheme in ("rediss", "sentinels"))
    return Address(
        scheme=parts.scheme,
        hosts=() if is_socket else _hosts(parts, several=is_sentinel),
        socket=_socket(parts) if is_socket else None,
        master=master,
        db=_database(options.get("db", db)),
        login=_login(options, "") | _userinfo(parts),
        sentinel_login=_login(options, "sentinel_"),
        tls=tls,
        sentinel_tls=tls if options.get("sentinel_ssl", True) else {},
    )


def describe(url: str) -> str:
    """Return where `url` points, without credentials or options, for logs."""
    try:
        address = parse(url)
    except SetupError:
        return "a malformed Redis URL"
    if address.socket:
        return f"unix://{address.socket}" + (f"?db={address.db}" if address.db else "")
    hosts = ",".join(netloc(*host) for host in address.hosts)
    master = f"/{address.master}" if address.master else ""
    return f"{address.scheme}://{hosts}{master}/{address.db}"


def netloc(host: str, port: int) -> str:
    """Join a host and a port, with brackets around an IPv6 address."""
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _split(url: str) -> SplitResult:
    scheme, separator, rest = url.partition("://")
    if not separator or scheme.lower() not in (*DEFAULT_PORTS, "unix"):
        raise malformed("it must start with redis://, rediss://, unix://, sentinel:// or sentinels://")
    # Not urlsplit, which refuses a list of IPv6 hosts and brackets in a password.
    location, _, query = rest.partition("?")
    authority, slash, path = location.partition("/")
    if "#" in rest or (scheme.lower() != "unix" and "@" in path):
        raise malformed(f"a character is out of place. {ESCAPE_HINT}")
    return SplitResult(scheme.lower(), authority, slash + path, query, "")


def _hosts(parts: SplitResult, *, several: bool) -> tuple[tuple[str, int], ...]:
    hosts = parts.netloc.rpartition("@")[2].split(",")
    if len(hosts) > 1 and not several:
        raise malformed("only a sentinel:// URL may list several hosts")
    return tuple(_host(host, DEFAULT_PORTS[parts.scheme]) for host in hosts)


def _host(text: str, default_port: int) -> tuple[str, int]:
    match = HOST.fullmatch(text)
    if not match or not 0 < (port := int(match["port"] or default_port)) < 65536:
        raise malformed(f"it needs HOST or HOST:PORT, with a port from 1 to 65535. {ESCAPE_HINT}")
    return match["ipv6"] or match["name"], port


def _socket(parts: SplitResult) -> str:
    if parts.netloc.rpartition("@")[2] or not parts.path.strip("/"):
        raise malformed("a socket needs an absolute path, as in unix:///run/redis.sock")
    return unquote(parts.path)


def _master_and_db(path: str) -> tuple[str, str]:
    master, _, db = path.strip("/").partition("/")
    if not master or (master.isdigit() and not db):
        raise malformed("it must name the master, as in sentinel://host1:26379,host2:26379/mymaster/0")
    return unquote(master), db


def _database(text: str) -> int:
    if not re.fullmatch(r"[0-9]{0,9}", number := text.strip("/")):
        raise malformed("the database must be a number, as in redis://localhost:6379/0")
    return int(number or 0)


def _userinfo(parts: SplitResult) -> dict[str, str]:
    username, _, password = parts.netloc.rpartition("@")[0].partition(":")
    return _login({"username": unquote(username), "password": unquote(password)}, "")


def _login(given: dict[str, Any], prefix: str) -> dict[str, str]:
    return {name: given[prefix + name] for name in ("username", "password") if given.get(prefix + name)}
