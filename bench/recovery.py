"""How long a stopped worker's steps take to go on at another. Exits with 1 if one takes too long."""

import argparse
import random
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.crashes.harness import LEASE_SECONDS, Site, open_site
from tests.support.waiting import until

STEPS = 8
ALLOWANCE_SECONDS = 2


def after_kill(site: Site, lease: float) -> list[float]:
    """From kill -9, at any moment between two heartbeats, until each cut-off call starts again."""
    victim = site.fleet.start(STEPS, env={"GOALQ_LEASE_SECONDS": lease})
    handles = [site.submit("slow_read") for _ in range(STEPS)]
    for handle in handles:
        site.until_calls(handle, 1)
    heir = site.fleet.start(STEPS, env={"GOALQ_LEASE_SECONDS": lease})
    time.sleep(random.uniform(0, lease / 2))
    killed = time.time()
    victim.kill()
    for handle in handles:
        site.until_calls(handle, 2)
        site.open_gate(handle.id)
        handle.wait(60)
    heir.kill()
    return [site.calls(handle)[1].at - killed for handle in handles]


def after_drain(site: Site, lease: float) -> list[float]:
    """From the end of the call that SIGTERM found under way, until the step's next tool call."""
    leaver = site.fleet.start(env={"GOALQ_LEASE_SECONDS": lease})
    handle = site.submit({"id": "task", "task": "Do it"})
    site.until_calls(handle, 3)
    heir = site.fleet.start(env={"GOALQ_LEASE_SECONDS": lease})
    leaver.terminate()
    until(lambda: "Draining" in leaver.log())
    released = time.time()
    site.open_gate(handle.id)
    handle.wait(60)
    heir.kill()
    return [site.calls(handle)[3].at - released]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.recovery", description=__doc__)
    parser.add_argument("--lease", type=float, default=LEASE_SECONDS)
    parser.add_argument("--trials", type=int, default=10)
    given, passed = parser.parse_args(), True
    limits = {after_kill: given.lease + ALLOWANCE_SECONDS, after_drain: ALLOWANCE_SECONDS}
    with tempfile.TemporaryDirectory() as folder, open_site(Path(folder)) as site:
        for trial, limit in limits.items():
            seconds = [each for _ in range(given.trials) for each in trial(site, given.lease)]
            figures = f"median {median(seconds):.2f} s, longest {max(seconds):.2f} s, limit {limit:g} s"
            print(f"{trial.__name__}, lease {given.lease:g} s, {len(seconds)} steps: {figures}", flush=True)
            passed &= max(seconds) <= limit
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
