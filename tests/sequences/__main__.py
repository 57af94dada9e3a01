"""Play random sequences for a given time: python -m tests.sequences --minutes 60 --seed 1000"""

import argparse
import itertools
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import nullcontext
from pathlib import Path

from tests.sequences.run import player


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=0, help="0 plays one seed")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--failures", type=Path, help="a file to which each failure is added; else stdout")
    options = parser.parse_args()
    end, played, failed, done = time.monotonic() + options.minutes * 60, 0, [], Counter()
    seeds = itertools.count(options.seed)
    while not played or time.monotonic() < end:
        with tempfile.TemporaryDirectory() as folder, player(Path(folder)) as playing:
            try:
                while not played or time.monotonic() < end:
                    played += 1
                    playing.play(seed := next(seeds))
            except Exception as error:
                failed.append(seed)
                print(f"Seed {seed} failed: {str(error)[:300]}", flush=True)
                with options.failures.open("a") if options.failures else nullcontext(sys.stdout) as file:
                    traceback.print_exception(error, limit=-4, file=file)
            done += playing.done
    print(f"{played} seeds from {options.seed}, {done.total()} actions: {dict(done)}. Failed: {failed}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
