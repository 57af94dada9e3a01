"""A task queue for goals. Each name loads its module on first use, so importing this is quick."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from goalq.gc_tuning import importing

if TYPE_CHECKING:
    from goalq.agents import Agent as Agent
    from goalq.batch import Batch as Batch
    from goalq.client import AsyncBatchHandle as AsyncBatchHandle
    from goalq.client import AsyncClient as AsyncClient
    from goalq.client import AsyncHandle as AsyncHandle
    from goalq.client import BatchHandle as BatchHandle
    from goalq.client import Client as Client
    from goalq.client import Handle as Handle
    from goalq.errors import ArchiveUnavailable as ArchiveUnavailable
    from goalq.errors import Conflict as Conflict
    from goalq.errors import GoalqError as GoalqError
    from goalq.errors import IdempotencyConflict as IdempotencyConflict
    from goalq.errors import InvalidInput as InvalidInput
    from goalq.errors import InvalidPlan as InvalidPlan
    from goalq.errors import LimitExceeded as LimitExceeded
    from goalq.errors import NotFound as NotFound
    from goalq.errors import SetupError as SetupError
    from goalq.errors import StoreFull as StoreFull
    from goalq.errors import StoreUnavailable as StoreUnavailable
    from goalq.experience import Experience as Experience
    from goalq.goal import Event as Event
    from goalq.goal import Goal as Goal
    from goalq.plan import Patch as Patch
    from goalq.plan import Plan as Plan
    from goalq.plan import Step as Step
    from goalq.review import Review as Review
    from goalq.schedule import Schedule as Schedule
    from goalq.template import Template as Template
    from goalq.tools.context import current_call as current_call
    from goalq.tools.context import load_artifact as load_artifact
    from goalq.tools.context import report_usage as report_usage
    from goalq.tools.context import revise_plan as revise_plan
    from goalq.tools.context import save_artifact as save_artifact
    from goalq.tools.errors import NothingHappened as NothingHappened
    from goalq.tools.errors import OutcomeUnknown as OutcomeUnknown
    from goalq.tools.hooks import around_tool_call as around_tool_call
    from goalq.tools.hooks import on_worker_start as on_worker_start
    from goalq.tools.policy import ProposedCall as ProposedCall
    from goalq.tools.policy import Verdict as Verdict
    from goalq.tools.policy import ask as ask
    from goalq.tools.policy import deny as deny
    from goalq.tools.policy import policy as policy
    from goalq.tools.schema_tool import tool_from_schema as tool_from_schema
    from goalq.tools.tool import tool as tool
    from goalq.waits.celery_tool import celery_tool as celery_tool
    from goalq.waits.models import wait_for as wait_for

_EXPORTS = {
    "agents": "Agent",
    "batch": "Batch",
    "client": "AsyncBatchHandle AsyncClient AsyncHandle BatchHandle Client Handle",
    "errors": "Conflict GoalqError IdempotencyConflict InvalidInput InvalidPlan LimitExceeded NotFound "
    "ArchiveUnavailable SetupError StoreFull StoreUnavailable",
    "experience": "Experience",
    "goal": "Event Goal",
    "plan": "Patch Plan Step",
    "review": "Review",
    "schedule": "Schedule",
    "template": "Template",
    "tools.context": "current_call load_artifact report_usage revise_plan save_artifact",
    "tools.errors": "NothingHappened OutcomeUnknown",
    "tools.hooks": "around_tool_call on_worker_start",
    "tools.policy": "ProposedCall Verdict ask deny policy",
    "tools.schema_tool": "tool_from_schema",
    "tools.tool": "tool",
    "waits.celery_tool": "celery_tool",
    "waits.models": "wait_for",
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names.split()}


def __dir__() -> list[str]:
    return list(_MODULES)


if not TYPE_CHECKING:  # Type checkers would take any misspelt name for this function's.
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'goalq' has no attribute {name!r}")
        with importing(freeze=False):
            value = globals()[name] = getattr(import_module(f"goalq.{_MODULES[name]}"), name)
        return value
