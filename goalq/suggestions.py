"""Suggestions for a misspelt name."""

from collections.abc import Iterable
from difflib import get_close_matches

# Characters compared over all of one suggester's suggestions. Without a bound, a plan whose 5,000
# steps each name an unknown id would take minutes to refuse.
_EFFORT = 200_000
_LONGEST_NAME = 80


class Suggester:
    """Finds the known name that is closest to a misspelt one, within a bounded effort."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = {name.casefold(): name for name in names if len(name) <= _LONGEST_NAME}
        self._cost = sum(map(len, self._names))
        self._spent = 0
        self._found: dict[str, str | None] = {}

    def closest(self, name: str) -> str | None:
        """Return the closest known name, or None if none is close."""
        folded = name.strip().casefold()
        if folded in self._names:
            return self._names[folded]
        if folded not in self._found and self._spent < _EFFORT and len(name) <= _LONGEST_NAME:
            self._spent += self._cost
            matches = get_close_matches(folded, self._names, n=1)
            self._found[folded] = self._names[matches[0]] if matches else None
        return self._found.get(folded)

    def hint(self, name: str) -> str:
        """Return a "Did you mean" sentence to append to a message, or an empty string."""
        closest = self.closest(name)
        return "" if closest is None else f" Did you mean {closest!r}?"
