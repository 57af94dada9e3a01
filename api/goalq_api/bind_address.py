"""Where the servers listen."""

import ipaddress
import socket
from contextlib import suppress

from goalq.errors import SetupError

LOOPBACK = "127.0.0.1"


def is_loopback(host: str) -> bool:
    """Whether `host` is localhost or a loopback address."""
    with suppress(ValueError):
        address = ipaddress.ip_address(host.strip("[]"))
        return (getattr(address, "ipv4_mapped", None) or address).is_loopback
    return host.lower() == "localhost"


def url_of(host: str, port: int) -> str:
    """Return the HTTP URL of a host and port."""
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def reserve(port: int, flag: str) -> socket.socket:
    """Bind a loopback port, which is held until the socket is closed. 0 picks a free one."""
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise SetupError(
            f"Cannot listen on port {port}: {str(error.strerror).partition(' (')[0]}. Give another {flag}."
        ) from None


def is_listening(port: int) -> bool:
    """Whether a loopback port accepts connections."""
    with suppress(OSError), socket.create_connection((LOOPBACK, port), timeout=1):
        return True
    return False
