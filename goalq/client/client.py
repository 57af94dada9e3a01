"""The synchronous client."""

import copy
from collections.abc import Mapping
from typing import Any, Self

from goalq.broker.publisher import Publisher
from goalq.client.batches import BatchClient
from goalq.client.erasure import ErasingClient
from goalq.client.handle import Handle
from goalq.client.trace_context import current_traceparent
from goalq.connection import resolve_url
from goalq.files.attachments import read_local
from goalq.goal import Goal
from goalq.goal.parse import parse_spec
from goalq.goal.spec import DEFAULT_TENANT, GoalSpec
from goalq.review import Review
from goalq.schedule import Schedule, Timing
from goalq.schedule.parse import parse_schedule
from goalq.settings import Settings, load_settings
from goalq.store import schedules, signals
from goalq.store import submit as submission
from goalq.store.goals import listing
from goalq.store.history import review as reviews
from goalq.store.store import Store
from goalq.waits.models import SignalReceipt


class Client(BatchClient, ErasingClient):
    """Submits and reads one tenant's goals. Any number of threads may share it."""

    def __init__(
        self, url: str | None = None, *, tenant: str = DEFAULT_TENANT, settings: Settings | None = None
    ) -> None:
        settings = settings or load_settings()
        self.settings = settings.model_copy(update={"redis_url": url}) if url else settings
        self.tenant = tenant
        self.store = Store(resolve_url(self.settings), archive_url=settings.archive_url)
        self.publisher = Publisher(self.store)

    def submit(self, goal: str | None = None, *, idempotency_key: str | None = None, **fields: Any) -> Handle:
        """Enqueue a goal, with the fields of `GoalSpec`. Once this returns, the goal is stored."""
        fields["files"] = read_local(fields.get("files"))
        return self.enqueue(parse_spec({"goal": goal, **fields}), idempotency_key=idempotency_key)

    def enqueue(
        self,
        spec: GoalSpec,
        *,
        idempotency_key: str | None = None,
        goal_id: str | None = None,
        max_open: int | None = None,
        trace: str | None = None,
    ) -> Handle:
        """Enqueue a spec that `parse_spec` has already validated."""
        keep, trace = self.settings.keep_seconds, trace or current_traceparent()
        folder = self.settings.templates
        envelope = submission.Envelope(keep, self.tenant, goal_id, idempotency_key, max_open, trace, folder)
        accepted, windows = submission.submit(self.store, spec, envelope)
        self.publisher.publish(windows)
        return self.handle(accepted)

    def get(self, id: str) -> Goal:
        """Read a goal. Raises NotFound."""
        return self.handle(id).get()

    def handle(self, id: str) -> Handle:
        """Return a handle for a goal, without reading it."""
        return Handle(self.store, self.publisher, self.tenant, id)

    def signal(self, name: str, payload: Any = None) -> SignalReceipt:
        """Wake the steps that wait for `name`, now or later. The first payload under a name stands."""
        keep = self.settings.signal_keep_seconds
        return signals.send(self.store, self.tenant, name, payload, keep, self.publisher.publish)

    def review(self, id: str) -> Review:
        """Compare the goal's run so far with what its plan expected. No model is called."""
        return reviews.review_of(self.store, id, self.tenant)

    def with_plan(self, spec: GoalSpec) -> GoalSpec:
        """Return the spec with its template filled in, as `enqueue` would store it."""
        return submission.with_plan(spec, self._templates)

    def schedule(self, /, goal: str | None = None, **fields: Any) -> Schedule:
        """Submit a goal `at` a time, or on a `cron` line. It takes the fields of `Timing` and `GoalSpec`."""
        timing = {name: fields.pop(name) for name in Timing.model_fields if name in fields}
        spec = parse_spec({"goal": goal, **fields, "files": read_local(fields.get("files"))})
        self.with_plan(spec)  # Bad parameters are refused now. Each firing reads the template anew.
        return schedules.put(self.store, self.tenant, parse_schedule(timing, spec))

    def get_schedule(self, id: str) -> Schedule:
        """Read a schedule. Raises NotFound."""
        return schedules.get(self.store, self.tenant, id)

    def list_schedules(self) -> list[Schedule]:
        """List the tenant's schedules, in the order of their ids."""
        return schedules.page(self.store, self.tenant)

    def remove_schedule(self, id: str) -> None:
        """Delete a schedule. Goals that it has submitted continue."""
        schedules.remove(self.store, self.tenant, id)

    def list(
        self,
        *,
        status: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        limit: int = 20,
        after: str | None = None,
        oldest_first: bool = False,
    ) -> listing.Page:
        """List goals, newest first.

        The status "attention" finds those in which anything waits for a person.
        """
        return listing.page(self.store, self.tenant, status, metadata or {}, limit, after, oldest_first)

    def for_tenant(self, tenant: str) -> Self:
        """Return a client for another tenant that shares this one's connections."""
        other = copy.copy(self)
        other.tenant = tenant
        return other

    def close(self) -> None:
        """Close the connections to Redis."""
        self.publisher.close()
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
