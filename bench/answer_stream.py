"""What streaming an answer costs in Redis commands, and how soon its first words reach a client.

Each goal is a chain of ten tasks. A scripted model writes the last one's reply at 40 words a second, while
a client follows the goal's events. Redis's count includes the commands inside scripts, and the client's.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from goalq.testing import ScriptedModel
from goalq_workers.testing import local_goalq
from tests.support.redis_server import RedisServer

WORDS_A_SECOND = 40
PLAN = [{"id": f"s{n}", "task": "Go on", "depends_on": [f"s{n - 1}"] if n else []} for n in range(10)]


def measure(streams, seconds, goals):
    """Return each goal's commands, its deltas, and the ms from the first word to the first delta."""
    first_word_at = {}

    def words(request):
        first_word_at[request.goal_id] = time.monotonic()
        for _ in range(round(seconds * WORDS_A_SECOND)):
            yield "word "
            time.sleep(1 / WORDS_A_SECOND)

    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer(Path(folder)) as redis,
        ScriptedModel(lambda request: words(request) if request.step == "s9" else "done") as model,
        local_goalq(model=model, redis_url=redis.url, stream_answers=streams) as client,
    ):
        client.submit("Warm up", plan=PLAN[:2]).wait(60)
        rows = []
        for _ in range(goals):
            before = redis.client.info("stats")["total_commands_processed"]
            handle = client.submit("Write", plan=PLAN)
            arrivals = [time.monotonic() for event in handle.events() if event.type == "answer.delta"]
            commands = redis.client.info("stats")["total_commands_processed"] - before
            delay = 1000 * (arrivals[0] - first_word_at[handle.id]) if arrivals else None
            rows.append((commands, len(arrivals), delay))
    return zip(*rows, strict=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10, help="how long the model writes")
    parser.add_argument("--goals", type=int, default=3)
    options = parser.parse_args()
    plain, _, _ = measure(False, options.seconds, options.goals)
    streamed, deltas, delays = measure(True, options.seconds, options.goals)
    off, on = statistics.median(plain), statistics.median(streamed)
    print(f"Commands: {off:g} without streaming, {on:g} with ({on / off - 1:+.1%})")
    print(f"Deltas: {statistics.median(deltas):g}")
    print(f"First words: median {statistics.median(delays):.1f} ms, worst {max(delays):.1f} ms")


if __name__ == "__main__":
    main()
