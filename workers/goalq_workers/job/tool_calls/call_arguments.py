"""A recorded call's arguments and key, under the version of its tool that this worker has."""

from collections.abc import Collection
from dataclasses import dataclass

from goalq.store.goals import ledger, queries
from goalq.tools.base import Tool
from goalq.transcript import Called, Decided
from goalq_workers.job.job import Job
from goalq_workers.job.tool_calls.call_record import (
    Arguments,
    CallRecord,
    idempotency_key,
    is_same_call,
    recorded_key,
)
from goalq_workers.periodic.announcer import signature_of

UNKNOWN_SIGNATURE = "unknown"


@dataclass(frozen=True)
class BoundCall:
    """A tool, with arguments that fit it."""

    tool: Tool
    written: Arguments
    """What the tool gets. It keeps the spelling: the canonical form of 19.90 is 19.9."""
    args: Arguments
    """The canonical form, which is recorded and shown."""
    resumes: Called | None = None
    """The first start of the call, if this is the same call again."""
    edit_error: str | None = None
    """Why the edit that a person has just made was not taken."""


def canonical(job: Job, tool: Tool, args: Arguments) -> Arguments:
    """The form in which this goal records the arguments. Raises BadArguments."""
    return tool.canonical(args) if job.goal.exact_arguments else tool.canonical_with_defaults(args)


def bind(job: Job, tool: Tool, record: CallRecord) -> BoundCall:
    """Take the latest edit that fits the tool, or else the recorded arguments. Raises BadArguments."""
    error = None
    for edit in reversed(record.edits):
        edited = edit.args or {}
        if not (errors := tool.argument_faults(edited)):
            return BoundCall(tool, edited, canonical(job, tool, edited), edit_error=error)
        error = " ".join(errors) if edit is record.last else error
    written, args = record.written, canonical(job, tool, record.written)
    if not record.starts:
        return BoundCall(tool, written, args, edit_error=error)
    # A default that has changed since the call started keeps the value that the call had.
    recorded = {name: value for start in reversed(record.starts) for name, value in start.args.items()}
    takes = tool.parameters.get("properties", {})
    changed = [name for name in recorded if name in takes and recorded[name] != args.get(name, ...)]
    if kept := {name: recorded[name] for name in changed if name not in written}:
        written, args = written | kept, canonical(job, tool, written | kept)
    return BoundCall(tool, written, args, record.starts[0], error)


def covers(approval: Decided, args: Arguments, added: Arguments, original: Collection[str]) -> bool:
    """Whether the person approved the canonical arguments `args`.

    `added` holds the defaults that they were told of besides those shown, and `original` names the
    arguments that were written before any edit.
    """
    if approval.shown is None:
        return True
    seen = approval.shown | added
    if approval.args is None:
        return seen == args
    defaults = args.keys() - {*approval.args, *original}
    return all(name in seen and seen[name] == args[name] for name in defaults)


def key_of(job: Job, call: BoundCall) -> str:
    """The key that the step's earlier tries of this call had, or else a new one."""
    tool, goal_id = call.tool, job.goal.id
    if call.resumes:
        return recorded_key(goal_id, call.resumes)
    takes = {*tool.parameters.get("properties", {}), *call.args}
    for start in _earlier_starts(job) if tool.effect != "read" else ():
        if start.tool == tool.name and is_same_call(start.args, call.args, call.written, takes):
            return _not_undone(job, recorded_key(goal_id, start))
    return _not_undone(job, idempotency_key(goal_id, tool.name, call.args))


def _not_undone(job: Job, key: str) -> str:
    """A write that was undone is made anew. Under its old key, a provider would take it for a repeat."""
    entries = ledger.read(job.store, job.goal.id).entries if job.goal.undone else []
    spent = {entry.key for entry in entries if entry.undone}
    while key in spent:
        key = idempotency_key(job.goal.id, key, {})
    return key


def signature_for(job: Job, tool: Tool | None, key: str, written: Arguments) -> str:
    """The signature under which the ledger notes a call that has this key.

    A repeat is found by its key only if writing the call again would give that key here. Otherwise the
    signature is unknown, so that later calls are compared with it by their arguments.
    """
    if tool is None or tool.argument_faults(written):
        return UNKNOWN_SIGNATURE
    same_key = key == idempotency_key(job.goal.id, tool.name, canonical(job, tool, written))
    return signature_of(tool) if same_key else UNKNOWN_SIGNATURE


def _earlier_starts(job: Job) -> list[Called]:
    if job.record.base:
        entries = queries.transcript(job.store, job.goal.id, job.record.name)
        return [entry for entry in entries if isinstance(entry, Called)]
    return [entry for history in job.journal.calls() for entry in history if isinstance(entry, Called)]
