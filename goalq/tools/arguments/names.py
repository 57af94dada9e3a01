"""Validation errors for unknown and missing arguments."""

from collections.abc import Collection


def name_errors(given: Collection[str], known: Collection[str], required: Collection[str]) -> list[str]:
    """Return a sentence for each argument that is unknown or missing."""
    takes = ", ".join(known) or "no arguments"
    unknown = [
        f"Argument {name!r} is unknown; the tool takes {takes}." for name in given if name not in known
    ]
    return unknown + [f"Argument {name!r} is missing." for name in required if name not in given]
