"""The tool of the benchmark's plans. It keeps the default effect, `unsafe`, which costs the most."""

import goalq
from bench.speed import stamps


@goalq.tool
def work(run: str, step: str, seconds: float) -> None:
    """Sleep, and record when."""
    stamps.work(run, step, seconds)
