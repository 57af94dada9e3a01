"""Validates a goal's `secrets`. No message here quotes a value."""

from collections.abc import Mapping
from typing import Any

from pydantic import SecretStr

from goalq.errors import InvalidInput
from goalq.security.redaction import SHORTEST_UNMISTAKABLE
from goalq.serialization.json_codec import dumps

MOST_SECRETS, LONGEST_SECRET = 100, 20_000


def parse_secrets(given: Any) -> dict[str, str]:
    """Return the secrets by name. Raises InvalidInput."""
    if given is None:
        return {}
    if not isinstance(given, Mapping) or len(given) > MOST_SECRETS:
        raise InvalidInput(f"`secrets` should be an object of up to {MOST_SECRETS} names, each with a text.")
    secrets = {name: v.get_secret_value() if isinstance(v, SecretStr) else v for name, v in given.items()}
    for name, value in secrets.items():
        if not (isinstance(name, str) and name.isprintable() and 0 < len(name) <= 100):
            raise InvalidInput("A secret's name should be a text of 1 to 100 printable characters.")
        if not (isinstance(value, str) and value.strip() and len(value) <= LONGEST_SECRET):
            raise InvalidInput(f"The secret {name!r} should be a text of 1 to {LONGEST_SECRET:,} characters.")
        if value.encode(errors="replace").decode() != value:
            raise InvalidInput(f"The secret {name!r} has a broken character (a lone surrogate).")
    return secrets


def check_kept_apart(secrets: Mapping[str, str], fields: Mapping[str, Any]) -> None:
    """Raise InvalidInput if another of the goal's fields, which are stored and shown, holds a secret."""
    for field, value in fields.items() if secrets else ():
        text = dumps(value)
        for name, secret in secrets.items():
            if len(secret) >= SHORTEST_UNMISTAKABLE and dumps(secret)[1:-1] in text:
                raise InvalidInput(
                    f"The secret {name!r} is in `{field}` too, where it would be shown. Take it out: "
                    "tools read it from current_call().secrets."
                )
