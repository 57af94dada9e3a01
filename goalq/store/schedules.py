"""Schedules in the store. A worker leases one that is due, and its writes are fenced as a job's are."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import uuid4

from goalq.errors import InvalidInput, LimitExceeded, NotFound
from goalq.redis_keys import key
from goalq.schedule import Schedule, ScheduleSpec
from goalq.security.redaction import without_url_passwords
from goalq.serialization.json_codec import dumps
from goalq.store.jobs.fencing import LeaseLost
from goalq.store.records import moment
from goalq.store.store import Store
from goalq.store.submit import check_follows, check_name

PER_TENANT = 1000

Hash = Mapping[bytes, bytes]


def put(store: Store, tenant: str, spec: ScheduleSpec, max_open: int | None = None) -> Schedule:
    """Create or replace a schedule."""
    check_name("tenant", tenant)
    check_follows(store, spec.goal.get("follows"), tenant)
    seconds, microseconds = store.read(lambda redis: redis.time())
    due = spec.at or spec.first_after(moment(seconds * 1000 + microseconds // 1000))
    args = {
        "times": dumps([_ms(spec.at), spec.cron, spec.cron and spec.timezone]),
        "due": _ms(due),
        "grace": spec.grace_seconds * 1000,
        "most": PER_TENANT,
        "max_open": max_open,
    }
    definition = dumps({**dict(spec), "at": spec.at and spec.at.isoformat()})
    reply = store.run("schedule_put", _address(tenant, spec.id) | args, definition)
    if reply.refused == "past":
        raise InvalidInput(f"The time {due:%Y-%m-%d %H:%M:%S} UTC has passed.")
    if reply.refused:
        raise LimitExceeded(f"The tenant already has its limit of {PER_TENANT:,} schedules.")
    return _shown(_hash(reply.data))


def get(store: Store, tenant: str, id: str) -> Schedule:
    """Read a schedule. Raises NotFound."""
    if found := store.read(lambda redis: redis.hgetall(_record(tenant, id))):
        return _shown(found)
    raise _missing(id)


def page(store: Store, tenant: str, after: str | None = None, limit: int = PER_TENANT) -> list[Schedule]:
    """Read a page of a tenant's schedules, in the order of their ids."""
    start = "-" if after is None else b"(" + after.encode(errors="replace")
    ids = store.read(lambda redis: redis.zrangebylex(key("schedules", tenant), start, "+", 0, limit))
    records = store.snapshot(lambda redis: [redis.hgetall(_record(tenant, id.decode())) for id in ids])
    return [_shown(found) for found in records if found]


def remove(store: Store, tenant: str, id: str) -> None:
    """Delete a schedule. Raises NotFound."""
    if store.run("schedule_remove", _address(tenant, id)).refused:
        raise _missing(id)


@dataclass(frozen=True)
class ScheduleLease:
    """A worker's lease on a due schedule, as it stood at `now` by Redis's clock."""

    store: Store
    token: str
    now: datetime
    tenant: str
    schedule: Schedule
    max_open: int | None
    pending: str | None
    """The id of a goal that was decided on, and that may not be stored yet."""
    pending_at: datetime | None

    def save(self, wake: datetime | None = None, **fields: Any) -> None:
        """Save the schedule's state. With `wake`, release it until then. Raises LeaseLost."""
        values = {name: _stored(value) for name, value in fields.items()}
        self._run("schedule_save", {"fields": values, "wake": _ms(wake)})

    def remove(self) -> None:
        """Delete the leased schedule. Raises LeaseLost."""
        self._run("schedule_remove", {})

    def _run(self, script: str, args: dict[str, Any]) -> None:
        if self.store.run(
            script, _address(self.tenant, self.schedule.id) | args | {"token": self.token}
        ).refused:
            raise LeaseLost("The schedule was changed, or another worker has taken it.")


def claim(store: Store, lease_seconds: float) -> ScheduleLease | float:
    """Lease a schedule that is due, or return the seconds until one is."""
    token = uuid4().hex
    reply = store.run("schedule_claim", {"token": token, "lease": lease_seconds * 1000})
    if not reply.data:
        return float(reply.fields.get("next_ms", math.inf)) / 1000
    found, now = _hash(reply.data), moment(float(reply.fields["now"]))
    limit = int(found[b"max_open"])
    pending = _text(found, "pending"), _time(found, "pending_at")
    tenant = found[b"tenant"].decode()
    return ScheduleLease(store, token, now, tenant, _schedule(found), None if limit < 0 else limit, *pending)


def _address(tenant: str, id: str) -> dict[str, Any]:
    return {"name": f"{tenant}\n{id}", "tenant": tenant, "id": id}


def _record(tenant: str, id: str) -> bytes:
    return key("schedule", _address(tenant, id)["name"]).encode(errors="replace")


def _missing(id: str) -> NotFound:
    return NotFound(f"There is no schedule {id!r}.")


def _shown(found: Hash) -> Schedule:
    schedule = _schedule(found)
    if webhook := schedule.goal.get("webhook"):
        schedule.goal["webhook"] = without_url_passwords(webhook)
    return schedule


def _schedule(found: Hash) -> Schedule:
    return Schedule(
        **json.loads(found[b"definition"]),
        created_at=moment(int(found[b"created"])),
        next_at=_time(found, "due"),
        fired=int(found.get(b"fired", 0)),
        last_at=_time(found, "last_at"),
        last_goal=_text(found, "last_goal"),
        note=_text(found, "note"),
    )


def _hash(flat: Sequence[bytes]) -> Hash:
    return dict(zip(flat[::2], flat[1::2], strict=True))


def _text(found: Hash, field: str) -> str | None:
    return found.get(field.encode(), b"").decode() or None


def _time(found: Hash, field: str) -> datetime | None:
    return moment(int(text)) if (text := _text(found, field)) else None


def _ms(time: datetime | None) -> int | None:
    return None if time is None else round(time.timestamp() * 1000)


def _stored(value: object) -> str:
    return "" if value is None else str(_ms(value) if isinstance(value, datetime) else value)
