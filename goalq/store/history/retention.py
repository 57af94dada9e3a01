"""Finding the ended goals that a worker's own settings make due."""

from goalq.store.store import Store


def expire_early(store: Store, keep_seconds: float, offset: int) -> tuple[int, bool]:
    """Have one slice of the goals that ended over `keep_seconds` ago deleted.

    Returns the next offset, past the goals with their own `keep_seconds`, and whether more are due.
    """
    reply = store.run("expire_early", {"keep": keep_seconds * 1000, "offset": offset})
    return offset + reply.fields["passed"], reply.fields["more"]
