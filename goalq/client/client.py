"""The synchronous client."""

import copy
from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from typing import Any, Self, Unpack

from goalq import limits
from goalq.batch import Batch
from goalq.batch.rows import Rows
from goalq.broker.publisher import Publisher
from goalq.client.batches import BatchHandle, BatchSubmitter
from goalq.client.decisions import decider
from goalq.client.erasure import selection_of
from goalq.client.handle import Handle
from goalq.client.times import Time, read_time
from goalq.client.trace_context import current_traceparent
from goalq.connection import resolve_url
from goalq.errors import Conflict, InvalidInput
from goalq.experience import GOAL_CHARACTERS, TEXT_CHARACTERS, Experience, experience
from goalq.experience.similarity import similarity
from goalq.files.attachments import read_local
from goalq.goal import Goal
from goalq.goal.erasure import Erased, Erasure
from goalq.goal.fields import GoalFields
from goalq.goal.parse import parse_spec
from goalq.goal.spec import DEFAULT_TENANT, GoalSpec
from goalq.plan import Plan
from goalq.recurring.suggest import Suggestion, suggest
from goalq.review import Review
from goalq.schedule import Schedule, Timing
from goalq.schedule.parse import parse_schedule
from goalq.settings import Settings, load_settings
from goalq.store import batches, metadata_index, schedules, signals, usage
from goalq.store import experience as kept
from goalq.store import submit as submission
from goalq.store.goals import listing, queries
from goalq.store.history import erasure, recurring
from goalq.store.history import review as reviews
from goalq.store.store import Store
from goalq.store.templates import TemplateRepository
from goalq.template import Template
from goalq.template.from_goal import worked_steps
from goalq.template.models import RULES
from goalq.template.parameterise import parameterise
from goalq.template.parse import parse_template
from goalq.usage import Overview, UsageTotals, usage_options
from goalq.waits.models import SignalReceipt


class Client:
    """Submits and reads one tenant's goals. Any number of threads may share it."""

    def __init__(
        self, url: str | None = None, *, tenant: str = DEFAULT_TENANT, settings: Settings | None = None
    ) -> None:
        settings = settings or load_settings()
        self.settings = settings.model_copy(update={"redis_url": url}) if url else settings
        self.tenant = tenant
        self.store = Store(resolve_url(self.settings), archive_url=settings.archive_url)
        self.publisher = Publisher(self.store)

    def submit(
        self, goal: str | None = None, *, idempotency_key: str | None = None, **fields: Unpack[GoalFields]
    ) -> Handle:
        """Enqueue a goal, with the fields of `GoalSpec`. Once this returns, the goal is stored."""
        spec = parse_spec({"goal": goal, **fields, "files": read_local(fields.get("files"))})
        return self.enqueue(spec, idempotency_key=idempotency_key)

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
        trace = trace or current_traceparent()
        envelope = submission.Envelope(self.settings, self.tenant, goal_id, idempotency_key, max_open, trace)
        accepted, windows = submission.submit(self.store, spec, envelope)
        self.publisher.publish(windows)
        return self.handle(accepted)

    def get(self, id: str) -> Goal:
        """Read a goal. Raises NotFound."""
        return self.handle(id).get()

    def handle(self, id: str) -> Handle:
        """Return a handle for a goal, without reading it."""
        return Handle(self.store, self.publisher, self.tenant, id)

    def signal(self, name: str, payload: Any = None, *, replace: bool = False) -> SignalReceipt:
        """Wake the steps that wait for `name`, now or later. The first payload stands, unless `replace`."""
        publish = self.publisher.publish
        return signals.send(self.store, self.tenant, name, payload, self.settings, publish, replace=replace)

    def withdraw_signal(self, name: str) -> None:
        """Forget a signal's payload, so that steps wait for another. Raises NotFound."""
        signals.withdraw(self.store, self.tenant, name)

    def review(self, id: str) -> Review:
        """Compare the goal's run so far with what its plan expected. No model is called."""
        return reviews.review_of(self.store, id, self.tenant)

    def with_plan(self, spec: GoalSpec) -> GoalSpec:
        """Return the spec with its template filled in, as `enqueue` would store it."""
        return submission.with_plan(spec, self._templates)

    def matched_plan(self, spec: GoalSpec) -> Plan | None:
        """Return the plan of the template that the goal would match, on a worker that has its tools."""
        found = self._templates.match(spec) if self.settings.match_templates else None
        return found and found[1]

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

    def submit_batch(
        self, rows: Rows, goal: str | None = None, *, idempotency_key: str | None = None, **fields: Any
    ) -> BatchHandle:
        """Submit a goal for each row of a CSV or JSON Lines file, or of a list of mappings.

        It takes a `name`, and the fields of `BatchLimits` and `GoalSpec`. A row's columns are the plan's or
        template's `params`, and `${params.COLUMN}` in `goal`, `context` and `metadata`. Each row is checked
        before any is stored. The same rows and fields give the same batch, unless `idempotency_key` differs.
        Rows that an earlier batch has run raise Conflict, unless `repeated_rows` is "skip" or "run".
        """
        return self.enqueue_batch(rows, {"goal": goal, **fields}, idempotency_key=idempotency_key)

    def enqueue_batch(
        self,
        rows: Rows,
        fields: Mapping[str, Any],
        *,
        idempotency_key: str | None = None,
        max_open: int | None = None,
        parse: Callable[[dict[str, Any]], GoalSpec] = parse_spec,
        progress: Callable[[int, int], object] | None = None,
    ) -> BatchHandle:
        """`submit_batch`, with the caller's own check of the fields. `progress` gets rows stored, and all."""
        submitter = BatchSubmitter(self.store, self.publisher, self.tenant, self.settings, self._templates)
        return submitter.submit(rows, fields, idempotency_key, max_open, parse, progress)

    def batch(self, id: str) -> BatchHandle:
        """Return the handle of a batch, without reading it."""
        return BatchHandle(self.store, self.publisher, self.tenant, id)

    def list_batches(self, limit: int = 20, after: str | None = None) -> list[Batch]:
        """Return the tenant's batches, newest first. For the next page, pass the last one's id as `after`."""
        return batches.newest(self.store, self.tenant, limit, after)

    def save_template(
        self,
        name: str,
        plan: Any = None,
        *,
        goal_id: str | None = None,
        params: Mapping[str, Any] | None = None,
        description: str | None = None,
    ) -> Template:
        """Save `plan`, or the plan that a completed goal followed, in place of any template of that name.

        With `goal_id`, `params` names the values in that goal which are to become parameters.
        """
        submission.check_name("tenant", self.tenant)
        if (plan is None) == (goal_id is None):
            raise InvalidInput("A template is saved from exactly one of a plan and a goal.")
        if params and goal_id is None:
            raise InvalidInput("Example values go with a goal. A plan declares its own `params`.")
        template = parse_template(plan if goal_id is None else self._followed(goal_id, params or {}), name)
        if description is not None:
            template = parse_template(template.as_data() | {"description": description}, name)
        self._templates.put(template)
        return template

    def suggest_templates(self, limit: int = 500) -> list[Suggestion]:
        """Suggest templates from the newest `limit` goals. `save_template` accepts one."""
        return suggest(recurring.planned_goals(self._templates, limit))

    def get_template(self, name: str) -> Template:
        """Read a template. Raises NotFound."""
        return self._templates.get(name)

    def list_templates(self) -> list[Template]:
        """List the tenant's saved templates and those in the `templates` folder, by name."""
        return self._templates.all()

    def remove_template(self, name: str) -> None:
        """Delete a saved template. Raises NotFound, or Conflict if it is a file."""
        self._templates.remove(name)

    def list_experience(self, about: str | None = None) -> list[Experience]:
        """List the tenant's experience, newest first.

        With `about`, list the entries that share words with it, closest first.
        """
        entries = kept.newest_first(self.store, self.tenant)
        if about is None:
            return entries
        scored = zip(similarity(about, [entry.goal for entry in entries]), entries, strict=True)
        return [entry for score, entry in sorted(scored, key=lambda pair: -pair[0]) if score]

    def add_lesson(self, text: str, about: str | None = None) -> Experience:
        """Save a lesson for the planner of goals that resemble `about` (by default, the lesson itself)."""
        submission.check_name("tenant", self.tenant)
        if not (isinstance(text, str) and text.strip() and len(text) <= TEXT_CHARACTERS):
            raise InvalidInput(f"A lesson is text of 1 to {TEXT_CHARACTERS:,} characters.")
        entry = experience("lesson", (about or text)[:GOAL_CHARACTERS], text)
        kept.put(self.store, self.tenant, [entry])
        return entry

    def remove_experience(self, id: str) -> None:
        """Delete one entry. Raises NotFound."""
        kept.remove(self.store, self.tenant, id)

    def clear_experience(self) -> int:
        """Delete all of the tenant's experience, and return how many entries there were."""
        return kept.clear(self.store, self.tenant)

    def delete(
        self,
        id: str | None = None,
        *,
        metadata: Mapping[str, Any] | None = None,
        ended_before: datetime | str | None = None,
        conversation: bool = False,
        dry_run: bool = False,
        among: Collection[str] | None = None,
        by: str | None = None,
    ) -> Erased:
        """Erase a goal, its whole `conversation`, or all that have `metadata` and `ended_before` a time.

        A goal that has not ended is cancelled first. Nothing of it stays in Redis or the archive, and there
        is no undo. `dry_run` only reports what would go; pass its `goals` as `among` to erase no others.
        """
        selection = selection_of(self.tenant, id, metadata, ended_before, among, conversation)
        if dry_run:
            return erasure.preview(self.store, selection)
        eraser = erasure.Eraser(self.store, selection, decider(by))
        try:
            return eraser.run()
        finally:
            self.publisher.publish(eraser.windows)

    def list_erasures(self, limit: int = 100) -> list[Erasure]:
        """Return who erased goals of this tenant, and when, newest first."""
        if limit < 1:
            raise InvalidInput("The limit must be at least 1.")
        return erasure.log_of(self.store, self.tenant, limit)

    def usage(self, by: str = "day", since: Time | None = None, until: Time | None = None) -> UsageTotals:
        """Total usage and outcomes by `day`, `model`, `template` or `metadata.NAME`, over whole UTC days."""
        period, options = (read_time(since), read_time(until)), usage_options(self.settings)
        return usage.totals(self.store, self.tenant, by, *period, options)

    def overview(self, since: Time | None = None, until: Time | None = None) -> Overview:
        """Sum up 30 days, or another period: outcomes, cost, causes, failing tools and dearest metadata."""
        return usage.overview(self.store, self.tenant, read_time(since), read_time(until))

    def list(
        self,
        *,
        status: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        limit: int = 20,
        after: str | None = None,
        oldest_first: bool = False,
        cause: str | None = None,
        failed_tool: str | None = None,
        since: Time | None = None,
        until: Time | None = None,
    ) -> listing.Page:
        """List goals, newest first.

        The status "attention" finds those in which anything waits for a person, and "partial" those that
        completed in part. `cause` is why a goal failed or is partial, as `overview` names it. `since` and
        `until` bound the time of submission.
        """
        wanted = {"cause": cause, "tool": failed_tool}
        marks = [metadata_index.mark(self.tenant, group, value) for group, value in wanted.items() if value]
        args = self.store, self.tenant, status, metadata or {}, limit, after, oldest_first
        return listing.page(*args, marks=marks, since=read_time(since), until=read_time(until))

    def for_tenant(self, tenant: str) -> Self:
        """Return a client for another tenant that shares this one's connections."""
        other = copy.copy(self)
        other.tenant = tenant
        return other

    @property
    def _templates(self) -> TemplateRepository:
        return TemplateRepository(self.store, self.tenant, self.settings.templates)

    def _followed(self, goal_id: str, examples: Mapping[str, Any]) -> dict[str, Any]:
        limits.check_value(dict(examples), "The example values")
        goal = queries.goal(self.store, goal_id, self.tenant)
        if goal.status != "completed":
            raise Conflict(f"Goal {goal_id} is {goal.status}. Only a completed goal's plan can be saved.")
        fields = queries.submitted_fields(self.store, goal_id, self.tenant)
        plan = parameterise(goal.goal, worked_steps(queries.plan_state(self.store, goal_id)), examples)
        return plan | {name: fields.get(name) for name in RULES}

    def close(self) -> None:
        """Close the connections to Redis."""
        self.publisher.close()
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
