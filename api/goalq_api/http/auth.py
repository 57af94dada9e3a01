"""API keys, and whose they are."""

import hashlib

from goalq.errors import InvalidInput, SetupError
from goalq.settings import Settings
from goalq.store.submit import check_name


class Keys:
    """The API keys and their tenants. A tenant may have several, so that one can be rotated."""

    def __init__(self, settings: Settings) -> None:
        self._tenants: dict[bytes, str] = {}
        if settings.api_keys is None:
            return
        pairs = [pair for pair in settings.api_keys.get_secret_value().split(",") if pair.strip()]
        for number, pair in enumerate(pairs or [""], 1):
            tenant, secret = _read(number, pair)
            if self._tenants.setdefault(_digest(secret.encode(errors="replace")), tenant) != tenant:
                raise SetupError(f"GOALQ_API_KEYS gives {tenant!r} the same secret as another tenant.")

    def __bool__(self) -> bool:
        return bool(self._tenants)

    @property
    def tenants(self) -> set[str]:
        """The tenants that have a key."""
        return set(self._tenants.values())

    def tenant_of(self, secret: bytes) -> str | None:
        """Return the tenant of a key, or None if the key is unknown."""
        return self._tenants.get(_digest(secret))


def _read(number: int, pair: str) -> tuple[str, str]:
    tenant, _, secret = (part.strip() for part in pair.partition(":"))
    try:
        check_name("tenant", tenant)
    except InvalidInput:
        secret = ""
    if not secret:
        # Not quoted: an entry without a name is probably a secret.
        raise SetupError(f"Entry {number} of GOALQ_API_KEYS is not of the form name:secret.")
    return tenant, secret


def _digest(secret: bytes) -> bytes:
    """Looking up a digest takes a time that says nothing about the secret."""
    return hashlib.sha256(secret).digest()
