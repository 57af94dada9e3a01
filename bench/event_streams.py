"""Many event streams on one `goalq serve`: what they cost it, and how late their events arrive.

python -m bench.event_streams --streams 1000 --goals 1000

Every goal waits for approval until all the streams are open. Then the goals are approved, one after
another, and a worker runs their one step. No model is called.
"""

import argparse
import asyncio
import os
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import psutil

import goalq
from goalq_api.http.server import allow_many_connections
from tests.support.fleet import Fleet, WorkerProcess
from tests.support.redis_server import RedisServer
from tests.support.waiting import until

PLAN = [{"id": "a", "tool": "calculator", "args": {"expression": "1 + 1"}, "approval": True}]


@dataclass
class Stream:
    event_ids: list[str] = field(default_factory=list)
    lateness_ms: float = 0
    """From the time in its last event's id, which is Redis's, to that event's arrival."""


async def follow(port: int, goal_id: str, opened: asyncio.Queue[None]) -> Stream:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    # HTTP/1.0, so that the body comes without chunks.
    writer.write(f"GET /v1/goals/{goal_id}/events HTTP/1.0\r\nHost: localhost\r\n\r\n".encode())
    stream, status = Stream(), await reader.readline()
    assert b" 200 " in status, status
    opened.put_nowait(None)
    async for line in reader:
        if line.startswith(b"id: "):
            stream.event_ids.append(line[4:].strip().decode())
            stream.lateness_ms = time.time() * 1000 - int(stream.event_ids[-1].partition("-")[0])
    writer.close()
    return stream


async def follow_all(port: int, goal_ids: list[str], once_open: Callable[[], None]) -> list[Stream]:
    """One stream for each entry, until its goal ends. `once_open` runs on a thread when all are open."""
    allow_many_connections()
    opened: asyncio.Queue[None] = asyncio.Queue()
    async with asyncio.timeout(300), asyncio.TaskGroup() as tasks:
        streams = [tasks.create_task(follow(port, goal_id, opened)) for goal_id in goal_ids]
        for _ in streams:
            await opened.get()
        await asyncio.to_thread(once_open)
    return [stream.result() for stream in streams]


@contextmanager
def api_process(redis_url: str, folder: Path) -> Iterator[tuple[psutil.Process, int]]:
    env = {name: value for name, value in os.environ.items() if not name.startswith("GOALQ_")}
    command = [sys.executable, "-m", "goalq_api", "serve", "--port", "0", "--redis-url", redis_url]
    api = WorkerProcess(command, folder, env, folder / "api.log")
    try:
        port = until(lambda: re.search(r"ready at \S+:(\d+)\n", api.log()), "the API to start")[1]
        yield psutil.Process(api.pid), int(port)
    finally:
        api.kill()


def measure(
    client: goalq.Client, api: psutil.Process, port: int, redis_port: int, streams: int, goals: int
) -> None:
    handles = [client.submit(plan=PLAN) for _ in range(goals)]
    assert all(handle.wait(300).status == "waiting" for handle in handles)
    idle_mb, started = api.memory_info().rss / 1e6, time.monotonic()

    def approve_all() -> None:
        print(f"{streams:,} streams on {goals:,} goals opened in {time.monotonic() - started:.1f} s")
        print(f"memory of the API: {idle_mb:.0f} MB before, {api.memory_info().rss / 1e6:.0f} MB with them")
        for handle in handles:
            handle.approve()

    ids = [handles[number % goals].id for number in range(streams)]
    followed = asyncio.run(follow_all(port, ids, approve_all))
    stored = {handle.id: [event.id for event in handle.events()] for handle in handles}
    whole = sum(stream.event_ids == stored[goal_id] for goal_id, stream in zip(ids, followed, strict=True))
    late = [stream.lateness_ms for stream in followed]
    # A pool closes no connection, so this is the most that were ever open.
    links = sum(bool(link.raddr) and link.raddr.port == redis_port for link in api.net_connections())
    print(f"streams with every event, once and in order: {whole:,}")
    print(f"lateness of the last event: median {statistics.median(late):.0f} ms, worst {max(late):.0f} ms")
    print(f"connections from the API to Redis: {links}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--streams", type=int, default=1000)
    parser.add_argument("--goals", type=int, default=1000)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer(Path(folder, "redis")) as redis,
        Fleet(redis.url, folder) as fleet,
        api_process(redis.url, Path(folder)) as (api, port),
        goalq.Client(redis.url) as client,
    ):
        fleet.start()
        measure(client, api, port, redis.port, options.streams, options.goals)


if __name__ == "__main__":
    main()
