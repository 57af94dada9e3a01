"""An alias of `goalq_planner.series_parallel`, kept for programs that import this path."""

from goalq_planner.series_parallel import Chain, Group, Shape, compile_window, steps_of

__all__ = ["Chain", "Group", "Shape", "compile_window", "steps_of"]
