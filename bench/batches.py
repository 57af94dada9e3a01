"""What a row costs in a small batch and in a large one, on a scripted model.

Each batch has a new Redis and worker, and a cap that covers nine tenths of its rows. It is then retried
with a larger cap, and its results are written. Exits with 1 if a batch passes its cap or loses a row, or if a
row of the large one costs more than 1.3 times a row of the small one.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import goalq
from goalq.batch import Batch
from goalq.settings import Settings
from goalq.testing import ScriptedModel
from goalq_api.evaluation.report import markdown
from tests.support.fleet import Fleet
from tests.support.redis_server import RedisServer

TARGET_RATIO = 1.3
THREADS = 16
GOAL = {"goal": "Greet customer ${params.id}", "strategy": "react", "tools": []}


def tokens(batch: Batch) -> int:
    return batch.usage.prompt_tokens + batch.usage.completion_tokens


def meters(redis: RedisServer) -> dict[str, float]:
    info = redis.client.info()
    return {
        "ms": time.monotonic() * 1000,
        "Redis commands": info["total_commands_processed"],
        "bytes to and from Redis": info["total_net_input_bytes"] + info["total_net_output_bytes"],
        "bytes of Redis memory": info["used_memory"],
    }


def measure(rows: int, folder: Path) -> tuple[dict[str, float], bool]:
    """Run one batch. Returns what a row cost, and whether the batch kept its cap and its rows."""
    with (
        RedisServer(folder / "redis") as redis,
        ScriptedModel(step="Hello") as model,
        Fleet(redis.url, folder, model.env) as fleet,
        goalq.Client(redis.url, settings=Settings()) as client,
    ):
        fleet.start(THREADS)
        cap = tokens(client.submit_batch([{"id": "000000"}], **GOAL).wait(60)) * rows * 9 // 10
        (folder / "rows.csv").write_text("id\n" + "".join(f"{n:06}\n" for n in range(1, rows + 1)))
        before = meters(redis)
        handle = client.submit_batch(folder / "rows.csv", **GOAL, max_tokens=cap)
        capped = handle.wait(60 + rows)
        handle.retry(max_tokens=2 * cap)
        whole = handle.wait(60 + rows)
        handle.save_results(folder / "results.csv")
        costs = {name: (now - before[name]) / rows for name, now in meters(redis).items()}
    print(
        f"{rows:,} rows: {tokens(capped):,} tokens under a cap of {cap:,}, with {capped.counts.completed:,} "
        f"rows completed. After a retry, {whole.counts.completed:,}.",
        flush=True,
    )
    return costs, tokens(capped) <= cap and whole.counts.completed == rows


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.batches", description=__doc__)
    parser.add_argument("--rows", type=int, nargs=2, default=[1000, 10_000], metavar=("SMALL", "LARGE"))
    sizes = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        (small, small_held), (large, large_held) = (
            measure(rows, Path(folder, str(index))) for index, rows in enumerate(sizes)
        )
    ratios = {name: large[name] / small[name] for name in small}
    lines = [[name, f"{small[name]:,.1f}", f"{large[name]:,.1f}", f"{ratios[name]:.2f}"] for name in small]
    print(markdown([["a row", *(f"{rows:,} rows" for rows in sizes), "ratio"], *lines]))
    return int(not (small_held and large_held and max(ratios.values()) <= TARGET_RATIO))


if __name__ == "__main__":
    sys.exit(main())
