"""Schedules that submit a goal at a time or on a cron line."""

from goalq.schedule.models import Schedule, ScheduleSpec, Timing

__all__ = ["Schedule", "ScheduleSpec", "Timing"]
