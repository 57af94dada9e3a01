"""Sends and withdraws a tenant's signals."""

from collections.abc import Callable, Sequence
from typing import Any

from goalq import limits
from goalq.errors import InvalidInput, LimitExceeded, NoJsonForm, NotFound
from goalq.security.redaction import Redactor
from goalq.serialization.json_codec import dumps
from goalq.serialization.jsonable import to_json
from goalq.settings import Settings
from goalq.store.records import Window
from goalq.store.store import Store
from goalq.store.submit import check_name
from goalq.waits.models import SignalReceipt, checked_signal_name


def send(
    store: Store,
    tenant: str,
    name: str,
    payload: Any,
    settings: Settings,
    publish: Callable[[Sequence[Window]], None],
    *,
    replace: bool = False,
) -> SignalReceipt:
    """Store the signal and wake the steps that wait for it, a slice at a time."""
    check_name("tenant", tenant)
    keep = max(settings.signal_keep_seconds * 1000, 1)
    args = {"tenant": tenant, "name": checked_signal_name(name), "keep": keep}
    encoded = _encoded(payload, Redactor(settings))
    reply = store.run("signal", args | {"replace": replace}, encoded)
    receipt = SignalReceipt(name=name, duplicate=reply.fields["duplicate"], woken=reply.fields["waiters"])
    publish(reply.windows)
    while reply.fields["more"]:
        reply = store.run("signal", args, encoded)
        publish(reply.windows)
    return receipt


def withdraw(store: Store, tenant: str, name: str) -> None:
    """Forget the signal's payload, so that steps wait for another. Raises NotFound."""
    if store.run("withdraw_signal", {"tenant": tenant, "name": checked_signal_name(name)}).refused:
        raise NotFound(f"There is no signal {name!r}: it was never sent, has expired or was withdrawn.")


def _encoded(payload: Any, redact: Redactor) -> bytes:
    limits.check_value(payload, "The payload")
    try:
        encoded = dumps(redact.in_data(to_json(payload))).encode()
    except NoJsonForm as error:
        raise InvalidInput(f"The payload is not JSON data. {error}") from None
    if len(encoded) > limits.SIGNAL_PAYLOAD_BYTES:
        raise LimitExceeded(f"The payload is {len(encoded):,} bytes; the limit on a payload is 1 MB.")
    return encoded
