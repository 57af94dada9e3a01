"""How many bytes Redis keeps for each archived goal.

    python -m bench.history.memory --goals 100000

Goals are submitted, ended and archived to a temporary folder by the same code that a worker runs. Each has
two metadata keys: a customer, which one goal in a thousand shares, and an order number of its own.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from goalq.goal.parse import parse_spec
from goalq.settings import Settings
from goalq.store import control
from goalq.store.archive import status
from goalq.store.goals import listing, queries
from goalq.store.store import Store
from goalq.store.submit import Envelope, submit
from goalq_workers.periodic.archiver import Archiver
from tests.support.redis_server import RedisServer

AT_ONCE = 200
METADATA = {
    "none": lambda number: {},
    "one": lambda number: {"customer": f"c-{number % 1000}"},
    "two": lambda number: {"customer": f"c-{number % 1000}", "order": number},
}


def bytes_per_goal(folder, goals, metadata="two", idempotency_keys=False):
    with RedisServer(folder / "redis", "--appendonly", "no") as redis:
        settings = Settings(archive_url=str(folder / "archive"), archive_after_seconds=0)
        store = Store(redis.url, archive_url=settings.archive_url)
        archiver = Archiver(store, settings)

        def add(numbers):
            for number in numbers:
                spec = parse_spec({"goal": f"Refund order {number}", "metadata": METADATA[metadata](number)})
                envelope = Envelope(settings, idempotency_key=f"order-{number}" if idempotency_keys else None)
                goal_id = submit(store, spec, envelope)[0]
                control.cancel(store, goal_id, "The goal was cancelled.")
            while status.read(store).ended_goals:
                archiver.tick()
            return goal_id

        def used():
            memory = redis.client.info("memory")
            return memory["used_memory"] - memory["mem_clients_normal"]

        add(range(-AT_ONCE, 0))  # Loads the scripts.
        before = used()
        for start in range(0, goals, AT_ONCE):
            last = add(range(start, min(start + AT_ONCE, goals)))
        after = used()
        assert queries.goal(store, last).goal == f"Refund order {goals - 1}"
        assert (
            listing.page(store, "default", None, METADATA[metadata](goals - 1), 1, None).goals[0].id == last
        )
        return (after - before) / goals, redis.client.info("server")["redis_version"]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--goals", type=int, default=100_000)
    parser.add_argument("--metadata", choices=METADATA, default="two", help="how many keys each goal has")
    parser.add_argument("--idempotency-keys", action="store_true")
    args = parser.parse_args()
    with TemporaryDirectory() as folder:
        each, version = bytes_per_goal(Path(folder), args.goals, args.metadata, args.idempotency_keys)
    print(
        f"{each:.0f} bytes for each of {args.goals:,} archived goals, in Redis {version} (target: under 500)"
    )


if __name__ == "__main__":
    main()
