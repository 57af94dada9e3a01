"""Kill workers, Redis and the S3 server while goals are archived, then check that every goal reads as before.

    python -m bench.history.crashes                 # a folder
    python -m bench.history.crashes --weed weed     # SeaweedFS, as conda-forge's `seaweedfs` installs it

Each kill is a SIGKILL that comes when a random number of goals have been archived and more are under way.
"""

import argparse
import os
import random
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import goalq
from bench.history.s3_server import S3Server
from goalq.settings import Settings
from goalq.store.archive import status
from goalq.store.archive.objects import objects_at
from tests.support.fleet import Fleet
from tests.support.redis_server import RedisServer
from tests.support.waiting import until

TOOLS = '''
import goalq

@goalq.tool(effect="read")
def text(number: int, size: int):
    """Give a text."""
    return f"{number:04}" * size
'''


def accepts_writes(url):
    try:
        objects_at(url).put("checks/started", b"ok")
    except goalq.ArchiveUnavailable:
        return False
    return True


def run(folder, goals, kills, weed, seed, stack):
    redis = stack.enter_context(RedisServer(folder / "redis", "--appendfsync", "always"))
    s3 = S3Server(weed, folder / "s3") if weed else None
    url = s3.url if s3 else str(folder / "archive")
    if s3:
        os.environ.update(s3.env)
        stack.callback(s3.kill)
        s3.start(lambda: accepts_writes(url))
    (folder / "tools.py").write_text(TOOLS)
    env = {"GOALQ_ARCHIVE_URL": url, "GOALQ_LEASE_SECONDS": "2"}
    fleet = stack.enter_context(Fleet(redis.url, folder / "fleet", env, folder / "tools.py"))
    client = stack.enter_context(goalq.Client(settings=Settings(redis_url=redis.url, archive_url=url)))

    worker = fleet.start()
    sizes = [20_000 if number % 5 == 0 else 10 for number in range(goals)]
    plans = (
        [{"id": "a", "tool": "text", "args": {"number": n, "size": size}}] for n, size in enumerate(sizes)
    )
    handles = [client.submit(plan=plan, metadata={"run": "crashes"}) for plan in plans]
    before = [handle.wait(300) and handle.export() for handle in handles]
    worker.kill()

    def left():
        return status.read(client.store).ended_goals

    chance, made, archiving = random.Random(seed), Counter(), {"GOALQ_ARCHIVE_AFTER_SECONDS": "0"}
    victims = ["worker", "Redis", *(["S3 server"] if s3 else [])]
    worker = fleet.start(env=archiving, wait=False)
    for number in range(kills):
        at = left() - chance.randint(1, max(goals // kills // 2, 1))
        until(lambda at=at: left() <= max(at, 0), "more goals to be archived", timeout=180)
        if not left():
            break
        made[victim := victims[number % len(victims)]] += 1
        if victim == "worker":
            worker.kill()
            worker = fleet.start(env=archiving, wait=False)
            continue
        (redis if victim == "Redis" else s3).kill()
        # Or the worker would finish while this process waits for the server.
        worker.pause()
        redis.start() if victim == "Redis" else s3.start(lambda: accepts_writes(url))
        worker.resume()
    until(lambda: not left(), "every goal to be archived", timeout=300)

    changed = [handle.id for handle, export in zip(handles, before, strict=True) if handle.export() != export]
    print(f"{goals} goals archived to {url if s3 else 'a folder'}, through these kills: {dict(made)}")
    print(f"{len(changed)} read differently afterwards.")
    erased = client.delete(metadata={"run": "crashes"}).goals
    objects = len(objects_at(url).names("goals"))
    print(f"{len(erased)} erased, which left {objects} objects.")
    return not changed and not objects and len(erased) == goals


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--goals", type=int, default=600)
    parser.add_argument("--kills", type=int, default=9)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--weed", metavar="PROGRAM", help="SeaweedFS's program. Without it, a folder is used."
    )
    args = parser.parse_args()
    with TemporaryDirectory() as folder, ExitStack() as stack:
        whole = run(Path(folder), args.goals, args.kills, args.weed, args.seed, stack)
    raise SystemExit(0 if whole else 1)


if __name__ == "__main__":
    main()
