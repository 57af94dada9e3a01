"""An alias of `goalq_planner.prompting.paging`, kept for programs that import this path."""

from goalq_planner.prompting.paging import DEFAULT_CHARS as DEFAULT_ROOM
from goalq_planner.prompting.paging import PARTIAL, excerpt, is_partial, page, summarise

__all__ = ["DEFAULT_ROOM", "PARTIAL", "excerpt", "is_partial", "page", "summarise"]
