"""Reads the daily totals that lua/lib/usage.lua keeps.

A tenant has one hash for each UTC day. A *row* is a field: its group, such as `model` or `metadata.customer`,
a newline and a value. It holds sums as JSON. The row `day` has the whole day's.
"""

import hashlib
import heapq
import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from goalq.errors import InvalidInput
from goalq.redis_keys import key
from goalq.serialization.json_codec import as_text
from goalq.store.store import Store
from goalq.usage import Count, Overview, UsageOptions, UsageRow, UsageTotals

DAY_SECONDS = 86_400
DAYS_KEPT = 400  # As in lua/lib/usage.lua.
OVERVIEW_DAYS = 30
VALUE_CHARACTERS = 200
RANKED = 10

_DAY, _METADATA, _COST = "day", "metadata.", "cost:"
_OUTCOMES = ("completed", "partial", "failed", "cancelled")
_SLICE = 1000

Sums = dict[str, float]
Groups = dict[str, dict[str, Sums]]
"""By group, then by value. The values of `day` are dates."""


def goal_state(options: UsageOptions, metadata: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields of a goal's state that say under which metadata it is totalled."""
    rows = [_row_of(name, metadata[name]) for name in dict.fromkeys(options.metadata) if name in metadata]
    return {"totalled": rows or None, "max_values": options.max_values}


def erase(store: Store, tenant: str, name: str, value: Any, before: datetime | None, dry_run: bool) -> int:
    """Take a metadata value's name off its totals. Returns how many days had it."""
    args = {"tenant": tenant, "row": _row_of(name, value), "before": before and before.timestamp() * 1000}
    return int(store.run("erase_total", args | {"dry_run": dry_run}).fields["days"])


def totals(
    store: Store, tenant: str, by: str, since: datetime | None, until: datetime | None, options: UsageOptions
) -> UsageTotals:
    """Sum the days of a period by `day`, `model`, `template` or `metadata.NAME`."""
    if not (isinstance(by, str) and re.fullmatch(r"day|model|template|metadata\.[^\n]+", by)):
        raise InvalidInput(
            f"Usage is totalled by day, model, template or metadata.NAME, not {str(by)[:50]!r}."
        )
    groups = _read(store, tenant, _days(store, since, until, DAYS_KEPT), by)
    found: dict[str | None, Sums] = dict(groups[by].items())
    if by == _DAY:
        return UsageTotals(rows=[_shown(*day) for day in found.items() if any(day[1].values())])
    name = by.removeprefix(_METADATA)
    if by != name and name not in options.metadata and groups[_DAY] and not found:
        raise InvalidInput(
            f"No goal of that period is totalled by {name[:50]!r}. "
            "For later goals, add it to `metadata` under [usage] in goalq.toml."
        )
    # A goal counts under each model that it called, but under at most one value of the other groups.
    rest = found.pop("", {}) if by == "model" else _rest(_sum(groups[_DAY].values()), _sum(found.values()))
    return UsageTotals(rows=_dearest(found | {None: rest}, len(found) + 1))


def overview(store: Store, tenant: str, since: datetime | None, until: datetime | None) -> Overview:
    """Sum up a period, at a cost that does not depend on the number of goals."""
    days = _days(store, since, until, OVERVIEW_DAYS)
    groups = _read(store, tenant, days, None)

    def commonest(group: str, amount: str) -> list[Count]:
        ranked = sorted((-sums.get(amount, 0), value) for value, sums in groups[group].items())
        return [Count(key=value, count=int(-count)) for count, value in ranked[:RANKED] if count < 0]

    return Overview(
        total=_shown(None, _sum(groups[_DAY].values())),
        days=[_shown(date, groups[_DAY].get(date, {})) for date in map(_date, days)],
        failure_causes=commonest("cause", "failed"),
        partial_causes=commonest("cause", "partial"),
        tool_errors=commonest("tool", "errors"),
        dearest={
            group.removeprefix(_METADATA): _dearest(dict(groups[group].items()), RANKED)
            for group in sorted(groups)
            if group.startswith(_METADATA)
        },
    )


def _row_of(name: str, value: Any) -> str:
    text = as_text(value)
    if len(text) > VALUE_CHARACTERS:
        digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
        text = f"{text[:VALUE_CHARACTERS]}…{digest}"
    return f"{_METADATA}{name}\n{text}"


def _days(store: Store, since: datetime | None, until: datetime | None, usual: int) -> range:
    """The kept days that overlap the period, which is `usual` days long if it has no start."""
    if since and until and since >= until:
        raise InvalidInput("`since` must be earlier than `until`.")
    tomorrow = store.read(lambda redis: redis.time())[0] // DAY_SECONDS + 1
    end = min(math.ceil(until.timestamp() / DAY_SECONDS), tomorrow) if until else tomorrow
    start = math.floor(since.timestamp() / DAY_SECONDS) if since else end - usual
    return range(max(start, tomorrow - DAYS_KEPT), end)


def _date(day: int) -> str:
    return datetime.fromtimestamp(day * DAY_SECONDS, UTC).date().isoformat()


def _read(store: Store, tenant: str, days: range, only: str | None) -> Groups:
    """Sum the rows of `day` and of one more group, or of all. Redis reads them a slice at a time."""
    names = {day: key("usage", f"{day}:{tenant}").encode(errors="replace") for day in days}
    wholes = store.snapshot(lambda redis: [redis.hget(name, f"{_DAY}\n") for name in names.values()])
    groups: Groups = defaultdict(dict)
    groups[_DAY] = {
        _date(day): json.loads(whole) or {} for day, whole in zip(days, wholes, strict=True) if whole
    }
    if only == _DAY:
        return groups
    match = only and (re.sub(r"[\\*?\[\]]", r"\\\g<0>", only) + "\n*").encode(errors="replace")
    present = store.snapshot(lambda redis: [redis.exists(name) for name in names.values()])
    by_row: dict[bytes, Sums] = defaultdict(dict)
    for name in (name for name, exists in zip(names.values(), present, strict=True) if exists):
        rows = store.read(lambda redis, name=name: dict(redis.hscan_iter(name, match, _SLICE)))  # type: ignore[misc]
        for row, amounts in zip(rows, json.loads(b"[%b]" % b",".join(rows.values())), strict=True):
            if isinstance(amounts, dict):  # Not a group's count of its rows.
                _add(by_row[row], amounts)
    for row, sums in by_row.items():
        group, _, value = row.decode().partition("\n")
        if group != _DAY:
            groups[group][value] = sums
    return groups


def _add(sums: Sums, amounts: Sums) -> None:
    for name, amount in amounts.items():
        sums[name] = sums.get(name, 0) + amount


def _sum(rows: Iterable[Sums]) -> Sums:
    sums: Sums = {}
    for amounts in rows:
        _add(sums, amounts)
    return sums


def _rest(whole: Sums, part: Sums) -> Sums:
    """What is left of a cost may be only rounding, which is left out."""
    left = {name: amount - part.get(name, 0) for name, amount in whole.items()}
    return {name: n for name, n in left.items() if n > (whole[name] * 1e-9 if name.startswith(_COST) else 0)}


def _dearest(rows: Mapping[str | None, Sums], most: int) -> list[UsageRow]:
    def rank(value: str | None) -> tuple[float, float, float, str]:
        sums = rows[value]
        cost = sum(amount for name, amount in sums.items() if name.startswith(_COST))
        tokens = sums.get("prompt_tokens", 0) + sums.get("completion_tokens", 0)
        return -cost, -tokens, -sum(sums.get(name, 0) for name in _OUTCOMES), value or ""

    used = (value for value, sums in rows.items() if any(sums.values()))
    return [_shown(value, rows[value]) for value in heapq.nsmallest(most, used, key=rank)]


def _shown(value: str | None, sums: Sums) -> UsageRow:
    costs = {name.removeprefix(_COST): round(sums[name], 10) for name in sums if name.startswith(_COST)}
    is_known = len(costs) <= 1 and not sums.get("unpriced_calls")
    derived = {
        "key": value,
        "goals": sum(sums.get(name, 0) for name in _OUTCOMES),
        "costs": costs,
        "cost": sum(costs.values()) if is_known else None,
        "currency": next(iter(costs), None) if is_known else None,
    }
    return UsageRow.model_validate({**sums, **derived})
