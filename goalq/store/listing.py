"""An alias of `goalq.store.goals.listing`, kept for programs that import this path."""

from goalq.store.goals.listing import Page

__all__ = ["Page"]
