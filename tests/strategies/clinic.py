"""The tools of the workers that serve the `clinic` queue, which the others lack."""

import os

import goalq


@goalq.tool(effect="read")
def scan() -> int:
    """Say which process this is."""
    return os.getpid()


@goalq.tool
def operate() -> None:
    """Not for the doctor."""
