"""An alias of `goalq.tools.context`, kept for programs that import this path."""

from goalq.tools.context import Call, current_call, load_artifact, revise_plan, save_artifact

__all__ = ["Call", "current_call", "load_artifact", "revise_plan", "save_artifact"]
