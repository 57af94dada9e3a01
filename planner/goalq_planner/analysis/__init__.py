"""Analyses a plan before it runs: critical path, cost estimate and dry run."""

from goalq_planner.analysis.critical_path import PlanAnalysis, analyse

__all__ = ["PlanAnalysis", "analyse"]
