"""Three workers and 200 goals against an endpoint that allows 20 requests a second. Exits with 1 on a miss.

The endpoint is a scripted model. It answers 429 to a request if it took 20 in the second before.
"""

import gc
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import goalq
from goalq.settings import CONFIG_FILE, Settings
from goalq.testing import Raw, ScriptedModel
from goalq.testing.scripted_model.protocol import Reply, Request
from tests.support.fleet import Fleet
from tests.support.redis_server import RedisServer

WORKERS, THREADS, GOALS = 3, 16, 200
LIMIT = 20
REPLY_SECONDS = 0.2
MOST_REFUSED, LEAST_USED = 0.01, 0.9

_PLAN = {"steps": [{"id": "a", "task": "Think"}, {"id": "b", "task": "Sum up", "depends_on": ["a"]}]}
_REFUSAL = Raw(429, {"error": {"message": "Rate limit reached for requests."}}, {"Retry-After": "1"})


class Endpoint:
    def __init__(self) -> None:
        self.taken: list[float] = []
        self.refused = 0
        self._lock = threading.Lock()

    def __call__(self, request: Request) -> Reply:
        with self._lock:
            now = time.monotonic()
            if len(self.taken) >= LIMIT and now - self.taken[-LIMIT] < 1:
                self.refused += 1
                return _REFUSAL
            self.taken.append(now)
        time.sleep(REPLY_SECONDS)
        return _PLAN if request.role == "planner" else "Done."

    @property
    def share_refused(self) -> float:
        return self.refused / (self.refused + len(self.taken))

    @property
    def share_used(self) -> float:
        """Of what it would have taken between the first request and the last."""
        return (len(self.taken) - 1) / (LIMIT * (self.taken[-1] - self.taken[0]))


def trial(folder: Path, config: str) -> tuple[Endpoint, Counter[str]]:
    endpoint = Endpoint()
    with (
        RedisServer(folder / "redis") as redis,
        ScriptedModel(endpoint) as model,
        Fleet(redis.url, folder, model.env, forked=True) as fleet,
        goalq.Client(redis.url, settings=Settings()) as client,
    ):
        (folder / CONFIG_FILE).write_text(config, encoding="utf-8")
        for _ in range(WORKERS):
            fleet.start(THREADS)
        handles = [client.submit(f"Goal {number}") for number in range(GOALS)]
        goals = [handle.wait(600) for handle in handles]
    for goal in goals:
        if goal.status != "completed":
            print(f"Goal {goal.id} is {goal.status}: {goal.error or goal.waiting}")
    return endpoint, Counter(goal.status for goal in goals)


def main() -> int:
    # The endpoint is in this process, and a pause of its own would make it see a burst.
    gc.disable()
    limit, passed = f"[models.{ScriptedModel.name}]\nrequests_per_second = {LIMIT}\n", True
    for name, config in {"limit configured": limit, "no limit configured": ""}.items():
        with tempfile.TemporaryDirectory() as folder:
            endpoint, statuses = trial(Path(folder), config)
        print(
            f"{name}: {statuses['completed']} of {GOALS} goals completed, "
            f"{len(endpoint.taken)} requests taken, "
            f"{endpoint.refused} refused ({endpoint.share_refused:.2%}), "
            f"{endpoint.share_used:.1%} of the allowance used",
            flush=True,
        )
        on_target = endpoint.share_refused < MOST_REFUSED and endpoint.share_used >= LEAST_USED
        passed &= statuses["completed"] == GOALS and (on_target or not config)
    print("PASSED" if passed else "FAILED")
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
