"""API keys: whose each is, and what it may do."""

import hashlib
from collections.abc import Iterator
from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

from goalq.errors import InvalidInput, SetupError
from goalq.goal.spec import DEFAULT_TENANT
from goalq.settings import Settings, read_variable
from goalq.store.submit import NAME_LENGTH, check_name

Right = Literal["submit", "read", "decide", "erase"]


class Key(BaseModel):
    """A caller of the API."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str = Field(min_length=1, max_length=NAME_LENGTH)
    tenant: str = Field(DEFAULT_TENANT, min_length=1, max_length=NAME_LENGTH)
    can: tuple[Right, ...] = Field(min_length=1)
    roles: tuple[str, ...] = ()


class ListedKey(Key):
    """An entry of `[[http.keys]]`."""

    secret_env: str


def full_key(tenant: str) -> Key:
    """Return a key with every right and no role, named after its tenant."""
    return Key(name=tenant, tenant=tenant, can=get_args(Right))


def rights_for(method: str, path: str) -> tuple[Right, ...]:
    """Return the rights of which a route needs one. `path` is its pattern, not a request's."""
    if method == "GET" or path == "/v1/markdown":
        return get_args(Right) if path == "/v1/info" else ("read",)
    if method == "DELETE" and path.startswith(("/v1/goals", "/v1/batches", "/v1/experience")):
        return ("erase",)
    if "/waiting/" in path or path.endswith(("/plan", "/retry", "/undo")):
        return ("decide",)
    return ("submit", "decide") if path.endswith("/cancel") else ("submit",)


class Keys:
    """The keys of GOALQ_API_KEYS and `[[http.keys]]`. One may have two secrets, so that it can be rotated."""

    def __init__(self, settings: Settings, listed: tuple[ListedKey, ...]) -> None:
        self._keys: dict[bytes, Key] = {}
        for secret, key in (*_from_variable(settings), *map(_with_secret, listed)):
            if self._keys.setdefault(_digest(secret.encode(errors="replace")), key) != key:
                raise SetupError(f"The API key {key.name!r} has the same secret as another key or tenant.")

    def __bool__(self) -> bool:
        return bool(self._keys)

    @property
    def tenants(self) -> set[str]:
        """The tenants that have a key."""
        return {key.tenant for key in self._keys.values()}

    def find(self, secret: bytes) -> Key | None:
        """Return the key that has this secret, or None."""
        return self._keys.get(_digest(secret))


def _with_secret(key: ListedKey) -> tuple[str, Key]:
    if not (secret := read_variable(key.secret_env)):
        # Not quoted: the secret itself may have been written there.
        raise SetupError(f"The variable that `secret_env` names for the API key {key.name!r} is not set.")
    return secret, key


def _from_variable(settings: Settings) -> Iterator[tuple[str, Key]]:
    if settings.api_keys is None:
        return
    pairs = [pair for pair in settings.api_keys.get_secret_value().split(",") if pair.strip()]
    for number, pair in enumerate(pairs or [""], 1):
        tenant, _, secret = (part.strip() for part in pair.partition(":"))
        try:
            check_name("tenant", tenant)
        except InvalidInput:
            secret = ""
        if not secret:
            # Not quoted: an entry without a name is probably a secret.
            raise SetupError(f"Entry {number} of GOALQ_API_KEYS is not of the form name:secret.")
        yield secret, full_key(tenant)


def _digest(secret: bytes) -> bytes:
    """Looking up a digest takes a time that says nothing about the secret."""
    return hashlib.sha256(secret).digest()
