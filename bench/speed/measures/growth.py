"""Whether a step costs more in a larger plan, or in a fuller store."""

import time
from pathlib import Path

from redis import Redis

from bench.speed.graphs import chains
from bench.speed.measures.empty_steps import THREADS
from bench.speed.measures.measure import CPU_COLUMNS, Measure, Row, medians
from bench.speed.options import Options
from bench.speed.systems.goalq_fleet import Goalq
from bench.speed.systems.system import RunFailed
from bench.speed.timing import time_graphs
from goalq import redis_keys
from goalq.goal.spec import DEFAULT_TENANT
from tests.support.waiting import until

WIDTH = 10
STORED_STEPS = 3
COPIES_AT_ONCE = 500


def plan_size(steps: str, options: Options) -> Row:
    graph = chains(int(steps) // options.size(1, 10) // WIDTH, WIDTH)
    runs, found = options.runs(3), []
    with Goalq(THREADS, 60 + 90 * runs) as system:
        time_graphs(system, [chains(2)] * THREADS)
        for _ in range(runs):
            start = time.monotonic()
            timing = time_graphs(system, [graph])
            # The whole of it, because checking a plan and ending a goal are what look at every step.
            ms = 1000 * (time.monotonic() - start) / timing.steps
            [goal_id] = timing.runs
            size = sum(system.redis.client.memory_usage(key, 0) or 0 for key in _keys_of(goal_id))
            found.append({"ms": ms, "bytes": size / timing.steps, **timing.costs()})
    return medians(found)


def stored(goals: str, options: Options) -> Row:
    count, runs = int(goals) // options.size(1, 100), options.runs(5)
    with Goalq(THREADS, 180 + 20 * runs) as system:
        size = fill(system, count)
        time_graphs(system, [chains(2)] * THREADS)
        timings = [time_graphs(system, [chains(10)] * options.size(40, 4)) for _ in range(runs)]
    figures = medians([{"ms": 1000 * t.seconds / t.steps, **t.costs()} for t in timings])
    return figures | {"bytes": size / count / STORED_STEPS}


def fill(system: Goalq, count: int) -> int:
    """Store `count` copies of a goal that really ran. Returns the bytes by which Redis's data grew."""
    redis = system.redis.client
    [original] = time_graphs(system, [chains(STORED_STEPS)]).runs
    clone = redis.register_script(Path(__file__).with_name("clone.lua").read_text(encoding="utf-8"))
    entries = [
        part
        for index in redis.scan_iter(f"{redis_keys.PREFIX}*", _type="zset")
        for member, score in redis.zscan_iter(index, f"*{original}*")
        for part in (index, member, score)
    ]
    before = _data_bytes(redis)
    for first in range(0, count, COPIES_AT_ONCE):
        system.watch()
        clone(_keys_of(original), [original, first, min(first + COPIES_AT_ONCE, count) - 1, *entries])
    until(lambda: not _rewriting(redis), "Redis to rewrite its append-only file", system.left())
    copy, listed = (
        system.completed(f"{count - 1:032}"),
        redis.zcard(redis_keys.listed(DEFAULT_TENANT, "completed")),
    )
    if copy.steps != system.completed(original).steps or listed != count + 1:
        raise RunFailed("The copies of a goal do not read back as goals.")
    return _data_bytes(redis) - before


def _keys_of(goal_id: str) -> list[str]:
    return [
        redis_keys.key(part, goal_id)
        for part in sorted(redis_keys.GOAL_PARTS, key=lambda part: part != "goal")
    ]


def _data_bytes(redis: Redis) -> int:
    used = redis.info("memory")
    return used["used_memory"] - used["mem_clients_normal"] - used["mem_aof_buffer"]


def _rewriting(redis: Redis) -> bool:
    state = redis.info("persistence")
    return bool(state["aof_rewrite_in_progress"] or state["aof_rewrite_scheduled"])


_COLUMNS = {"ms": ("ms a step", ".2f"), "bytes": ("Redis bytes a step", ",.0f"), **CPU_COLUMNS}
PLAN_SIZE = Measure(
    f"One plan of {WIDTH} chains of empty steps, from submission to the answer",
    plan_size,
    {"500": "500 steps", "5000": "5,000 steps"},
    _COLUMNS,
)
STORED = Measure(
    "40 goals of 10 empty steps, beside finished goals",
    stored,
    {"1000": "1,000 stored", "100000": "100,000 stored"},
    _COLUMNS,
)
