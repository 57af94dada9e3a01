"""A look-up that takes as long as its goal's metadata says."""

import goalq
from bench.speed import stamps

_FILLER = "Spring is mild, with some rain, long evenings and few visitors before the schools break up. "


def report(city: str) -> str:
    """About 150 tokens."""
    return f"The climate of {city}. {_FILLER * 6}"


@goalq.tool(effect="read")
def climate(city: str) -> str:
    """Look up a city's climate."""
    call = goalq.current_call()
    stamps.work(call.goal_id, city, call.metadata["seconds"])
    return report(city)
