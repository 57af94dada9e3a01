"""Tools for workers in other processes. They share the workers' folder."""

import logging
import os
from pathlib import Path

import goalq
from tests.support.waiting import until


@goalq.tool(effect="read")
def meet(note: str = "") -> int:
    """Return once two processes are in here for this goal."""
    room = Path(goalq.current_call().goal_id)
    room.mkdir(exist_ok=True)
    (room / str(os.getpid())).touch()
    logging.getLogger("shop").warning("Meeting: %s", note)
    until(lambda: len(list(room.iterdir())) == 2, "the other worker", 60)
    return os.getpid()


@goalq.tool(effect="read", retries=0)
def fail(why: str) -> None:
    """Fail."""
    raise ValueError(why)


@goalq.tool
def stamp() -> None:
    """Record the time that a schedule's goal stands for."""
    with Path("stamps").open("a") as stamps:
        stamps.write(goalq.current_call().metadata["scheduled_for"] + "\n")
