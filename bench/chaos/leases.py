"""Finds writes that the store accepted from a worker whose lease another had taken over."""

from collections import defaultdict


class Leases:
    """The first accepted write under each lease of each job, which is its claim."""

    def __init__(self) -> None:
        self._claims: dict[tuple[str, str], dict[str, tuple[float, float]]] = defaultdict(dict)

    def is_stale(self, goal: str, job: str, token: str, sent: float, answered: float) -> bool:
        """Note an accepted write, and return whether a later lease was granted before it was sent.

        A worker can freeze between a write and its note, so writes that overlap in time prove nothing.
        """
        claims = self._claims[goal, job]
        _, granted = claims.setdefault(token, (sent, answered))
        return any(
            granted < other_sent and other_granted < sent for other_sent, other_granted in claims.values()
        )
