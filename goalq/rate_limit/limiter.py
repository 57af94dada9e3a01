"""One model's requests, tokens and concurrency, limited across all workers."""

import json
import random
import secrets
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from redis import Redis, RedisError
from redis.commands.core import Script

from goalq import redis_keys
from goalq.model.errors import Throttled
from goalq.model.routing import ModelOptions, Route

LONGEST_WAIT_SECONDS = 1.0
"""A longer wait gives the thread back."""

# Requests do not arrive as evenly as they are sent, so they are sent a little slower than allowed.
_HEADROOM = 1.05


@dataclass
class Permit:
    """Leave to send one call."""

    ticket: str
    tokens: int
    sent: float = 0
    after_refusal: bool = False


class RateLimiter:
    def __init__(self, route: Route, redis: Redis | None, lease_seconds: float) -> None:
        self._route = route
        self._redis = redis
        self._lease = lease_seconds
        options = route.options
        self._interval = _interval(options)
        self._holds_slots = bool(
            options.concurrency or options.tokens_per_minute or options.tokens_per_second
        )
        self._limited = self._holds_slots or self._interval > 0
        parts = ["state", "slots", *(window["name"] for window in self._windows(0))]
        self._keys = [redis_keys.provider(f"{route.id}:{part}") for part in parts]
        self._held: set[str] = set()
        self._renewing = False
        self._lock = threading.Lock()

    def admit(self, tokens: int) -> Permit:
        """Wait a moment for a turn, reserving `tokens`, or raise `Throttled`."""
        turn = Permit(secrets.token_hex(8), tokens)
        if self._redis is None and not self._limited:
            return turn
        try:
            self._wait_for(turn)
        except RedisError:
            if self._limited:
                raise Throttled("Redis, which keeps the rate limits, is away.", 1 + random.random()) from None
        return turn

    def release(self, turn: Permit, used: int, *, answered: bool) -> None:
        """Never raises: a paid reply must not be lost, and what is not settled expires."""
        with self._lock:
            self._held.discard(turn.ticket)
        if self._holds_slots or (answered and turn.after_refusal):
            with suppress(RedisError):
                self._run("release", turn, used=used, answered=answered)

    def cool_down(self, turn: Permit, retry_after: float) -> float:
        """Stop all workers after a 429, and return this caller's wait. `retry_after` is 0 if unknown."""
        try:
            return max(retry_after, float(self._run("cool_down", turn, retry_after=retry_after)), 0.01)
        except RedisError:
            return retry_after or 1 + random.random()

    def _wait_for(self, turn: Permit) -> None:
        deadline = time.monotonic() + LONGEST_WAIT_SECONDS
        booked = False
        while True:
            patience = max(0, deadline - time.monotonic())
            verdict, number, struck = self._run("admit", turn, booked=booked, patience=patience)
            if verdict == b"go":
                turn.sent, turn.after_refusal = float(number), bool(struck)
                return self._hold(turn)
            booked = verdict == b"turn"
            # A booked turn that slips a little is worth waiting for: nobody else can use it.
            if time.monotonic() + float(number) > deadline + (LONGEST_WAIT_SECONDS / 2 if booked else 0):
                raise Throttled(f"Waiting for the rate limit of {self._route.model}.", float(number))
            time.sleep(float(number))

    def _hold(self, turn: Permit) -> None:
        if not self._holds_slots:
            return
        with self._lock:
            self._held.add(turn.ticket)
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
        options = self._route.options
        windows: list[tuple[str, float, int | None, int]] = [
            ("tokens_per_minute", 60 + (_HEADROOM - 1), options.tokens_per_minute, tokens),
            ("tokens_per_second", _HEADROOM, options.tokens_per_second, tokens),
        ]
        if self._interval:
            # Turns are evenly spaced, but threads wake late and bunch up. This counts what was really sent.
            count = max(1, int(_HEADROOM / self._interval + 1e-9))
            windows.append(("requests", count * self._interval, count, 1))
        return [dict(zip(("name", "seconds", "limit", "amount"), w, strict=True)) for w in windows if w[2]]

    def _run(self, script: str, turn: Permit, **more: Any) -> Any:
        call = {
            "ticket": turn.ticket,
            "sent": turn.sent or time.time(),
            "windows": self._windows(turn.tokens),
            "interval": self._interval,
            "concurrency": self._route.options.concurrency or 0,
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


def _interval(options: ModelOptions) -> float:
    """Seconds between requests. Providers enforce a minute's limit over shorter spans too."""
    rates = (options.requests_per_second, (options.requests_per_minute or 0) / 60)
    return max((_HEADROOM / rate for rate in rates if rate), default=0)


@cache
def _script(name: str) -> Script:
    folder = files("goalq.rate_limit") / "lua"
    source = b"".join((folder / f"{part}.lua").read_bytes() for part in ("prelude", name))
    return Script(None, source)  # type: ignore[arg-type]  # Each call names its client.
