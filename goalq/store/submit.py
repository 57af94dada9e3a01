"""Accepting a goal."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from goalq.connection.diagnosis import FULL, is_nearly_full
from goalq.errors import Conflict, IdempotencyConflict, InvalidInput, NotFound, QueueFull, StoreFull
from goalq.files.attachments import Attachment
from goalq.goal import Artifact
from goalq.goal.defaults import inherited, read_defaults
from goalq.goal.parse import unnamed_goal
from goalq.goal.spec import DEFAULT_TENANT, Budgets, FieldMark, GoalSpec
from goalq.serialization.json_codec import dumps
from goalq.settings import Settings
from goalq.store import metadata_index, usage
from goalq.store.concurrency_keys import queue_name
from goalq.store.goals import chain, queries, secrets
from goalq.store.records import Window
from goalq.store.store import Store
from goalq.store.templates import TemplateRepository, UnknownTemplate
from goalq.template.render import fill
from goalq.usage import usage_options

NAME_LENGTH = 255
_NEVER_DEFAULTED = {*GoalSpec.marked(FieldMark.OWN), "metadata"}
_PRIORITY = {"high": 0, "normal": 1, "low": 2}


@dataclass(frozen=True)
class Envelope:
    """What comes with a goal besides its own fields."""

    settings: Settings
    """The submitter's: its `keep_seconds`, folder of templates and `[defaults]` apply."""
    tenant: str = DEFAULT_TENANT
    goal_id: str | None = None
    idempotency_key: str | None = None
    max_open: int | None = None
    """How many unfinished goals the tenant may have."""
    trace: str | None = None
    origin: Mapping[str, str] = field(default_factory=dict)
    """Metadata that names its batch or schedule."""
    overlap: str = "allow"
    """For a schedule's goal: what to do while an earlier one of that schedule has not ended."""
    row: dict[str, Any] | None = None
    """For a row of a batch: the `batch`'s id, the row's `number`, and its `columns` as JSON."""


class ScheduleBusy(Conflict):
    """The schedule's goal was not accepted, because the goal whose id is the message has not ended."""


def new_goal_id() -> str:
    """Return a random id for a goal."""
    return str(uuid4())


def submit(store: Store, spec: GoalSpec, envelope: Envelope) -> tuple[str, list[Window]]:
    """Store the goal. Returns its id, or that of the earlier goal which its idempotency key names."""
    for what in ("tenant", "goal_id", "idempotency_key"):
        check_name(what, getattr(envelope, what))
    followed = check_follows(store, spec.follows, envelope.tenant)
    # The fingerprint is of what was submitted, so a second try finds its goal whatever has changed since.
    submitted = spec.model_dump(exclude_defaults=True)
    spec = _completed(store, spec, envelope)
    state, fields = _state(spec, envelope, submitted), spec.model_dump(exclude_defaults=True)
    state["given"] = sorted(spec.model_fields_set - {*fields, *_NEVER_DEFAULTED}) or None
    plan, context = fields.pop("plan", None), fields.pop("context", None)
    args: dict[str, Any] = {"state": state, "max_open": envelope.max_open, "full": store.read(is_nearly_full)}
    state["conversation"] = followed and followed.conversation
    args["secrets"] = secrets.to_keep(spec.secrets)
    args["row"] = envelope.row
    args["key_queues"] = list(_key_queues(spec, envelope))
    args["tags"] = metadata_index.tags_of_goal(state, stored := dumps(fields))
    files = [part for file in spec.files for part in _as_artifact(file)]
    reply = store.run("submit", args, stored, dumps(context), dumps(plan) if plan else "", *files)
    if reply.refused == "archived" and _fingerprint(store, reply.detail) == state["fingerprint"]:
        return reply.detail, []
    if reply.refused in ("differs", "archived"):
        what = "idempotency key" if envelope.idempotency_key else "id"
        raise IdempotencyConflict(
            f"The {what} belongs to goal {reply.detail}, which was submitted with other fields."
        )
    if reply.refused == "busy":
        raise ScheduleBusy(reply.detail)
    if reply.refused == "full":
        raise StoreFull(f"The goal was not accepted. {FULL}")
    if reply.refused:
        raise QueueFull(f"The tenant already has its limit of {envelope.max_open} unfinished goals.")
    return reply.fields["goal"], reply.windows


def _completed(store: Store, spec: GoalSpec, envelope: Envelope) -> GoalSpec:
    """Fill in what the goal left out: from its template, else the goal that it follows, else `[defaults]`."""
    spec = with_plan(spec, TemplateRepository(store, envelope.tenant, envelope.settings.templates))
    if spec.follows is not None:
        spec = spec.or_else(inherited(queries.submitted_fields(store, spec.follows, envelope.tenant)))
    spec = spec.or_else(read_defaults(envelope.settings))
    return spec.model_copy(update={"metadata": {**envelope.origin, **spec.metadata}})


def with_plan(spec: GoalSpec, repository: TemplateRepository) -> GoalSpec:
    """The spec with its template filled in. A submitter with no folder leaves unknown names to the worker."""
    if spec.template is None or spec.plan is not None:
        return spec
    try:
        template = repository.get(spec.template)
    except UnknownTemplate as error:
        if repository.folder is None:
            return spec
        raise InvalidInput(str(error)) from None
    plan = fill(template, spec.params)
    named = plan.goal and plan.goal.strip() and spec.goal == unnamed_goal(spec.template)
    filled = {"plan": plan, "goal": plan.goal if named else spec.goal}
    return spec.or_else(template.rules).model_copy(update=filled)


def _key_queues(spec: GoalSpec, envelope: Envelope) -> Iterator[dict[str, str]]:
    if spec.concurrency_key is not None:
        name = queue_name(envelope.tenant, "concurrency_key", spec.concurrency_key)
        yield {"name": name, "on_busy": spec.on_busy}
    if envelope.overlap != "allow":
        # A schedule keeps its own times, so it stores no goal for one that is skipped or must wait.
        name = queue_name(envelope.tenant, "schedule", envelope.origin["schedule"])
        yield {"name": name, "on_busy": "replace" if envelope.overlap == "replace" else "refuse"}


def _as_artifact(file: Attachment) -> tuple[str, str, bytes]:
    if file.data is None:
        raise InvalidInput(f"The file {file.name!r} has a description but no content. Attach it again.")
    about = Artifact(name=file.name, size=file.size, content_type=file.content_type, left_out=file.left_out)
    return file.name, about.model_dump_json(), file.data


def _state(spec: GoalSpec, envelope: Envelope, submitted: dict[str, Any]) -> dict[str, Any]:
    return {
        **running_state(spec),
        **usage.goal_state(usage_options(envelope.settings), spec.metadata),
        "id": envelope.goal_id or new_goal_id(),
        "tenant": envelope.tenant,
        "idempotency_key": envelope.idempotency_key,
        "fingerprint": hashlib.sha256(
            dumps([envelope.tenant, submitted], sort_keys=True).encode()
        ).hexdigest()[:32],
        "keep": round((spec.keep_seconds or envelope.settings.keep_seconds) * 1000),
        "keeps_own": spec.keep_seconds and True,
        "trace": envelope.trace,
        "template": spec.template,
        "queue": spec.queue,
        "priority": _PRIORITY[spec.priority],
    }


def running_state(spec: GoalSpec) -> dict[str, Any]:
    """Return the part of a goal's state that matters only once it runs."""
    return {
        **{name: getattr(spec, name) for name in Budgets.model_fields},
        "stops_on_failure": spec.on_failure == "stop" or None,
        "never_undoes": spec.undo == "never" or None,
        "announces": bool(spec.webhook or spec.notify) or None,
    }


def _fingerprint(store: Store, goal_id: str) -> str | None:
    return queries.record(store, goal_id).fingerprint


def check_name(what: str, name: object) -> None:
    """Raise InvalidInput unless `name` is None or a short, printable string."""
    if name is not None and not (
        isinstance(name, str) and 0 < len(name) <= NAME_LENGTH and name.isprintable()
    ):
        raise InvalidInput(f"The {what} must be a string of 1 to {NAME_LENGTH} printable characters.")


def check_follows(store: Store, follows: str | None, tenant: str) -> chain.Link | None:
    """Return the goal that `follows` names. Raises InvalidInput if this tenant has no such goal."""
    try:
        return None if follows is None else chain.link(store, follows, tenant)
    except NotFound as error:
        raise InvalidInput(f"`follows` must name an earlier goal. {error}") from None
