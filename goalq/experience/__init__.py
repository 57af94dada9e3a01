"""Lessons and plans that earlier goals leave for the planner."""

from goalq.experience.models import GOAL_CHARACTERS, TEXT_CHARACTERS, Experience, Kind, experience

__all__ = ["GOAL_CHARACTERS", "TEXT_CHARACTERS", "Experience", "Kind", "experience"]
