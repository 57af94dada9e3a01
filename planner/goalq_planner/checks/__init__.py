"""Validates plans and patches."""

from goalq_planner.checks.plans import check_data, check_patch, check_plan

__all__ = ["check_data", "check_patch", "check_plan"]
