"""A worker's `[defaults]`, for the fields that neither a goal nor its submitter's own file has set."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from goalq.goal.spec import GoalSpec
from goalq.serialization.json_codec import dumps
from goalq.store.jobs.fencing import Fence
from goalq.store.jobs.lease import Claimed, Lease
from goalq.store.records import GoalRecord
from goalq.store.submit import running_state

# These have had their effect by the time that a worker sees the goal.
_SUBMITTERS = {"queue", "priority", "keep_seconds", "metadata", "on_busy", "read_options", "context"}


def with_defaults(lease: Lease, claimed: Claimed, defaults: Mapping[str, Any]) -> Claimed:
    """Store the defaults with a goal whose first job was just claimed, and return the claim with them."""
    if not (defaults and claimed.spec) or claimed.goal.version or claimed.job.length:
        return claimed
    fields = json.loads(claimed.spec)
    names = defaults.keys() - _SUBMITTERS - {*fields, *claimed.goal.given}
    spec = GoalSpec(goal="", **{name: defaults[name] for name in names})
    if not (added := spec.model_dump(include=names, exclude_defaults=True)):
        return claimed
    plain = running_state(GoalSpec(goal=""))
    state = {name: value for name, value in running_state(spec).items() if value != plain[name]}
    stored = dumps(fields | added)
    reply = Fence(lease.store, lease.identity).run("take_defaults", {"state": state}, stored)
    return replace(claimed, goal=GoalRecord.model_validate(reply.fields["goal"]), spec=stored.encode())
