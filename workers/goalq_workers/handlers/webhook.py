"""One try at a webhook, signed as Standard Webhooks specifies. No message shows its URL: it may be secret."""

import hashlib
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import httpx2
from standardwebhooks import Webhook

from goalq.http.exchange import TransportError
from goalq.http.retry_after import retry_after
from goalq.http.transport import DeadlineTransport
from goalq.security import allowlist
from goalq.serialization.json_codec import dumps
from goalq.settings import Settings
from goalq_workers.handlers.undelivered import Undelivered
from goalq_workers.job.job import Job
from goalq_workers.webhook_options import WebhookOptions

GONE = 410


def post_webhook(job: Job, goal: dict[str, Any]) -> None:
    """Post the goal to its webhook.

    Raises Undelivered. A redirect is not followed, since it could lead to a host that is not listed.
    """
    settings, url = job.runtime.settings, str(job.spec.webhook)
    if not allowlist.allows(settings.webhook_hosts, url):
        raise Undelivered("The webhook's host is not in this worker's GOALQ_WEBHOOK_HOSTS.", final=True)
    # The same through every retry and crash, so that a receiver can drop repeats.
    message_id = "msg_" + hashlib.sha256(f"{job.goal.rank}\n{job.record.name}".encode()).hexdigest()[:32]
    body = dumps(goal).encode()
    seconds = settings.table("webhooks", WebhookOptions).timeout_seconds
    response = _post(url, body, _signed(settings, message_id, body), seconds)
    if not response.is_success:
        raise Undelivered(
            f"The webhook's receiver replied {response.status_code}.",
            final=response.status_code == GONE,
            retry_after=retry_after(response.headers, "") or 0,
        )


def _signed(settings: Settings, message_id: str, body: bytes) -> dict[str, str]:
    now = datetime.now(UTC)
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(signer.sign(message_id, now, body) for signer in _signers(settings)),
    }


def _signers(settings: Settings) -> list[Webhook]:
    """One for each secret, since there are two while one replaces the other."""
    given = settings.webhook_secret.get_secret_value() if settings.webhook_secret else ""
    try:
        signers = [Webhook(secret) for secret in given.replace(",", " ").split()]
    except Exception:  # The library has several kinds of error for a bad secret.
        signers = []
    if not signers:
        raise Undelivered("This worker's GOALQ_WEBHOOK_SECRET is unset, or is not `whsec_` and base64.")
    return signers


def _post(url: str, body: bytes, signed: dict[str, str], seconds: float) -> httpx2.Response:
    headers = {"Content-Type": "application/json", "User-Agent": "goalq", "Connection": "close", **signed}
    try:
        request = httpx2.Request(
            "POST", url, content=body, headers=headers, extensions={"timeout": {"read": seconds}}
        )
    except (httpx2.InvalidURL, ValueError):
        raise Undelivered("The webhook is not a URL that a request can be sent to.", final=True) from None
    if request.url.userinfo:
        request = next(httpx2.BasicAuth(request.url.username, request.url.password).auth_flow(request))
    try:
        return _transport(f"{request.url.scheme}://{request.url.netloc.decode()}").handle_request(request)
    except TransportError as error:
        raise Undelivered(f"The webhook's receiver {error}.") from None


@lru_cache(maxsize=64)
def _transport(origin: str) -> DeadlineTransport:
    """Kept for its TLS context, which is slow to make."""
    return DeadlineTransport(origin)
