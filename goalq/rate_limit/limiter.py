"""Limits the requests, tokens and concurrency of a model or a tool across all workers."""

import json
import random
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from redis import Redis, RedisError
from redis.commands.core import Script

from goalq import redis_keys
from goalq.errors import GoalqError

LONGEST_WAIT_SECONDS = 1.0
"""The longest that a thread sleeps for a permit. A longer wait raises `RateLimited`."""

# Requests do not arrive as evenly as they are sent, so they are sent a little slower than allowed.
_HEADROOM = 1.05
_NOTICEABLE_SECONDS = 0.05

OnWait = Callable[[float, str], None]
"""Is told how many seconds a caller slept for a permit, and why."""


class RateLimited(GoalqError):
    """No permit is free. The caller gives its thread back, and asks again after `seconds`."""

    code = "throttled"

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


@dataclass(frozen=True)
class Limits:
    """What a rate limiter enforces. None means no limit."""

    requests_per_minute: float | None = None
    requests_per_second: float | None = None
    tokens_per_minute: int | None = None
    tokens_per_second: int | None = None
    concurrency: int | None = None

    @property
    def counts_tokens(self) -> bool:
        """Whether a call must reserve its tokens."""
        return bool(self.tokens_per_minute or self.tokens_per_second)

    @property
    def interval(self) -> float:
        """Seconds between requests. Providers enforce a minute's limit over shorter spans too."""
        rates = (self.requests_per_second, (self.requests_per_minute or 0) / 60)
        return max((_HEADROOM / rate for rate in rates if rate), default=0)


@dataclass
class Permit:
    """A rate-limit permit for one call."""

    ticket: str
    tokens: int
    sent: float = 0
    after_refusal: bool = False


class RateLimiter:
    """Hands out permits within `limits`. Limiters with the same `key` share their counts.

    `name` is what messages call the limited thing. Without `redis`, the limits hold in this process only.
    """

    def __init__(
        self, name: str, limits: Limits, redis: Redis | None, lease_seconds: float, *, key: str
    ) -> None:
        self._name = name
        self._limits = limits
        self._redis = redis
        self._lease = lease_seconds
        self._interval = limits.interval
        self._holds_slots = bool(limits.concurrency or limits.counts_tokens)
        self._limited = self._holds_slots or self._interval > 0
        parts = ["state", "slots", *(window["name"] for window in self._windows(0))]
        self._keys = [redis_keys.provider(f"{key}:{part}") for part in parts]
        self.slots_key = self._keys[1]
        """The sorted set of the tickets that hold slots, by when each expires."""
        self._held: set[str] = set()
        self._renewing = False
        self._lock = threading.Lock()

    def admit(self, tokens: int, on_wait: OnWait | None = None) -> Permit:
        """Wait briefly for a permit that reserves `tokens`, or raise `RateLimited`."""
        permit = Permit(secrets.token_hex(8), tokens)
        if self._redis is None and not self._limited:
            return permit
        try:
            self._wait_for(permit, on_wait)
        except RedisError:
            if self._limited:
                reason = "Redis, which keeps the rate limits, is unreachable."
                raise RateLimited(reason, 1 + random.random()) from None
        return permit

    def release(self, permit: Permit, used: int, *, answered: bool) -> None:
        """Free the permit's slot, and count `used` tokens in place of those that it reserved.

        It never raises, since a paid reply must not be lost. A permit that is not released expires.
        """
        with self._lock:
            self._held.discard(permit.ticket)
        if self._holds_slots or (answered and permit.after_refusal):
            with suppress(RedisError):
                self._run("release", permit, used=used, answered=answered)

    def cool_down(self, permit: Permit, retry_after: float) -> float:
        """Stop all workers after a 429, and return this caller's wait. `retry_after` is 0 if unknown."""
        try:
            return max(retry_after, float(self._run("cool_down", permit, retry_after=retry_after)), 0.01)
        except RedisError:
            return retry_after or 1 + random.random()

    def _wait_for(self, permit: Permit, on_wait: OnWait | None) -> None:
        started = time.monotonic()
        deadline, booked, slept = started + LONGEST_WAIT_SECONDS, False, 0.0
        reason = f"Waiting for the rate limit of {self._name}."
        while True:
            timeout = max(0, deadline - time.monotonic())
            verdict, number, refused = self._run("admit", permit, booked=booked, timeout=timeout)
            if verdict == b"go":
                permit.sent, permit.after_refusal = float(number), bool(refused)
                break
            booked = verdict == b"turn"
            # A booked turn that slips a little is worth waiting for: nobody else can use it.
            if time.monotonic() + float(number) > deadline + (LONGEST_WAIT_SECONDS / 2 if booked else 0):
                break
            time.sleep(float(number))
            slept += float(number)
        if on_wait and slept >= _NOTICEABLE_SECONDS:
            on_wait(time.monotonic() - started, reason)
        if verdict != b"go":
            raise RateLimited(reason, float(number))
        self._hold(permit)

    def _hold(self, permit: Permit) -> None:
        if not self._holds_slots:
            return
        with self._lock:
            self._held.add(permit.ticket)
            if not self._renewing:
                self._renewing = True
                threading.Thread(target=self._renew, name="goalq-model-slots", daemon=True).start()

    def _renew(self) -> None:
        """Slots are leases, so those of a dead worker come free while a long call keeps its own."""
        while True:
            time.sleep(self._lease / 3)
            with self._lock:
                tickets = list(self._held)
                if not tickets:
                    self._renewing = False
                    return
            with suppress(RedisError):
                self._run("renew", Permit("", 0), tickets=tickets)

    def _windows(self, tokens: int) -> list[dict[str, Any]]:
        windows: list[tuple[str, float, int | None, int]] = [
            ("tokens_per_minute", 60 + (_HEADROOM - 1), self._limits.tokens_per_minute, tokens),
            ("tokens_per_second", _HEADROOM, self._limits.tokens_per_second, tokens),
        ]
        if self._interval:
            # Turns are evenly spaced, but threads wake late and bunch up. This counts what was really sent.
            count = max(1, int(_HEADROOM / self._interval + 1e-9))
            windows.append(("requests", count * self._interval, count, 1))
        return [dict(zip(("name", "seconds", "limit", "amount"), w, strict=True)) for w in windows if w[2]]

    def _run(self, script: str, permit: Permit, **more: Any) -> Any:
        call = {
            "ticket": permit.ticket,
            "sent": permit.sent or time.time(),
            "windows": self._windows(permit.tokens),
            "interval": self._interval,
            "concurrency": self._limits.concurrency or 0,
            "holds_slot": self._holds_slots,
            "lease": self._lease,
            "chance": random.random(),
        }
        return _script(script)(self._keys, [json.dumps(call | more)], self._store())

    def _store(self) -> Redis:
        """Without a server the same scripts run in this process, from when there is something to count."""
        with self._lock:
            if self._redis is None:
                from fakeredis import FakeRedis, FakeServer

                self._redis = FakeRedis(server=FakeServer())
            return self._redis


@cache
def _script(name: str) -> Script:
    folder = files("goalq.rate_limit") / "lua"
    source = b"".join((folder / f"{part}.lua").read_bytes() for part in ("prelude", name))
    return Script(None, source)  # type: ignore[arg-type]  # Each call names its client.
