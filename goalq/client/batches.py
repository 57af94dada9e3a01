"""Submitting a batch, and the handle that follows and controls it."""

import hashlib
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from goalq.batch import Batch, BatchLimits, RowResult
from goalq.batch.goals import RowGoals
from goalq.batch.models import NAME_CHARACTERS, BatchRetryPreview, Cap, RowRetry
from goalq.batch.results import as_csv, as_json_lines, as_xlsx
from goalq.batch.rows import RowFile, Rows
from goalq.broker.publisher import Publisher
from goalq.client.deadline import Deadline
from goalq.client.decisions import decider
from goalq.client.handle import Handle
from goalq.client.repeated_rows import digest, rows_to_run
from goalq.connection.diagnosis import FULL
from goalq.errors import Conflict, InvalidInput, NotFound, StoreFull
from goalq.goal import RetryPreview
from goalq.goal.spec import GoalSpec
from goalq.serialization.json_codec import dumps
from goalq.settings import Settings
from goalq.store import batches, control, submit
from goalq.store.goals import queries
from goalq.store.goals import secrets as goal_secrets
from goalq.store.records import GoalRecord
from goalq.store.store import Store
from goalq.store.templates import TemplateRepository
from goalq.template import Template
from goalq.validation import validate_fields

POLL_SECONDS = 0.2
ROW_BUDGETS = {"row_max_tokens": "max_tokens", "row_max_cost": "max_cost"}
"""The names of a goal's own budgets in a batch, where the plain names are the shared cap's."""


class BatchHandle:
    """Follows and controls one batch. Its methods raise NotFound if the tenant has no such batch."""

    def __init__(self, store: Store, publisher: Publisher, tenant: str, id: str) -> None:
        self.id = id
        self.existed = False
        """Whether `submit_batch` found that these rows had been submitted before."""
        self._store, self._publisher, self._tenant = store, publisher, tenant

    def __repr__(self) -> str:
        return f"<batch {self.id}>"

    def get(self) -> Batch:
        """Read the batch's progress and usage."""
        return batches.get(self._store, self._tenant, self.id)

    def wait(self, timeout: float | None = None) -> Batch:
        """Return the batch once no row can go on by itself. Raises TimeoutError."""
        deadline = Deadline(self.id, timeout, "Batch")
        while (batch := self.poll(deadline)).status == "running":
            time.sleep(min(POLL_SECONDS, deadline.left()))
        return batch

    def poll(self, deadline: Deadline) -> Batch:
        """Like `get`, but waits out an outage of Redis until the deadline."""
        return batches.get(deadline.store(self._store), self._tenant, self.id)

    def results(self, *, status: str | None = None, after: int = 0) -> Iterator[RowResult]:
        """Yield the rows in the input's order: all, or those with a `status`, from the row after `after`."""
        batch = self.get()
        rows = self._rows(batch, status) if status else range(1, batch.rows + 1)
        return (batches.result(self._store, batch, row) for row in rows if row > after)

    def save_results(self, path: str | os.PathLike[str], *, status: str | None = None) -> None:
        """Write the results to a file: as xlsx or JSON Lines if its name says so, or else as CSV."""
        path, results = Path(path), self.results(status=status)
        suffix = path.suffix.lower()
        if suffix in (".xls", ".xlsm", ".ods"):
            raise InvalidInput(f"Results cannot be written as {suffix}. Name the file {path.stem}.xlsx.")
        if suffix == ".xlsx":
            content = as_xlsx(results)
        elif suffix in (".jsonl", ".ndjson", ".json"):
            content = as_json_lines(results).encode(errors="replace")
        else:
            # Excel takes a file with no byte-order mark for the system's legacy encoding.
            content = as_csv(results).encode("utf-8-sig", errors="replace")
        try:
            path.write_bytes(content)
        except OSError as error:
            raise InvalidInput(f"Cannot write {path}: {error.strerror}.") from None

    def preview_retry(self) -> BatchRetryPreview:
        """Return how many rows `retry` would continue, and the unsafe calls that they may make again."""
        goals = dict(self._to_retry())
        previews = {row: self._preview(goal) for row, goal in goals.items()}
        return BatchRetryPreview(
            rows=len(goals),
            repeats=[RowRetry(row=row, **dict(found)) for row, found in previews.items() if found],
            secrets=sorted(
                {name for goal in goals.values() for name in goal_secrets.gone(self._store, goal)}
            ),
        )

    def retry(
        self,
        /,
        *,
        by: str | None = None,
        seen: Mapping[int, int] | None = None,
        secrets: Mapping[str, str] | None = None,
        remove_caps: Sequence[str] = (),
        **limits: float | None,
    ) -> int:
        """Continue the failed rows from their failures. Returns how many there were.

        Rows that the batch's cancellation stopped, or that wait for the model's provider, go on too.
        With `seen`, a preview's own, a row that may repeat a call goes on only if that preview showed it so.
        Other keywords set new `BatchLimits`, and `row_max_tokens` and `row_max_cost` each row's own budgets.
        `remove_caps` takes away the batch's `max_tokens` or `max_cost`.
        """
        if isinstance(remove_caps, str) or not set(remove_caps) <= set(get_args(Cap)):
            raise InvalidInput("`remove_caps` is a list that may hold max_tokens and max_cost.")
        budgets = {field: limits.pop(name) for name, field in ROW_BUDGETS.items() if name in limits}
        _parse_limits(budgets)
        goals = dict(self._to_retry())
        for goal in goals.values():
            goal_secrets.renewed(self._store, goal, secrets)  # So that a refusal changes nothing.
        self._publisher.publish(
            batches.resume(self._store, self._tenant, self.id, _parse_limits(limits), remove_caps)
        )
        retried = 0
        for row, goal in goals.items():
            # The goal may have been erased, or retried by someone else.
            with suppress(NotFound, Conflict):
                if seen is None or seen.get(row) == goal.version or not self._preview(goal):
                    handle = Handle(self._store, self._publisher, self._tenant, goal.id)
                    handle.retry(None, by=by, version=goal.version, secrets=secrets, **budgets)
                    retried += 1
        return retried

    def cancel(self, *, by: str | None = None) -> None:
        """Start no more rows, and cancel those that have not ended."""
        slices = batches.cancel(self._store, self._tenant, self.id, decider(by))
        self._publisher.publish(next(slices))
        self._cancel_rows(by, "running", "waiting")
        for windows in slices:
            self._publisher.publish(windows)
        self._cancel_rows(by, "queued")  # Those that wait for a key.

    def _cancel_rows(self, by: str | None, *statuses: str) -> None:
        for row in self._rows(self.get(), *statuses):
            with suppress(Conflict):  # It has just ended.
                goal_id = batches.goal_id(self.id, row)
                self._publisher.publish(control.cancel(self._store, goal_id, batches.CANCELLED, decider(by)))

    def _rows(self, batch: Batch, *statuses: str) -> list[int]:
        return batches.rows_with(self._store, batch, self._tenant, statuses)

    def _to_retry(self) -> Iterator[tuple[int, GoalRecord]]:
        for row in self._rows(self.get(), "failed", "cancelled", "waiting"):
            with suppress(NotFound):  # It has been erased.
                goal = queries.record(self._store, batches.goal_id(self.id, row), self._tenant)
                if self._can_go_on(goal):
                    yield row, goal

    def _preview(self, goal: GoalRecord) -> RetryPreview | None:
        """What a retry of the row would do, if that may repeat a call."""
        preview = control.preview_retry(self._store, goal.id, None) if goal.has_effects else None
        return preview if preview and preview.effects else None

    def _can_go_on(self, goal: GoalRecord) -> bool:
        if goal.status == "waiting" and goal.undoing:
            return goal.error_code == "budget_exhausted"
        if goal.status == "waiting":
            return any(
                pending.kind == "provider" for pending in queries.pending_decisions(self._store, goal.id)
            )
        # A row that a person cancelled by itself stays cancelled.
        return goal.status == "failed" or goal.error == batches.CANCELLED


@dataclass(frozen=True)
class BatchSubmitter:
    """Checks a batch's rows, and stores a goal for each."""

    store: Store
    publisher: Publisher
    tenant: str
    settings: Settings
    templates: TemplateRepository

    def submit(
        self,
        rows: Rows,
        fields: Mapping[str, Any],
        idempotency_key: str | None,
        max_open: int | None,
        parse: Callable[[dict[str, Any]], GoalSpec],
        progress: Callable[[int, int], object] | None,
    ) -> BatchHandle:
        """Store the rows that the batch does not have yet."""
        submit.check_name("tenant", self.tenant)
        submit.check_name("idempotency_key", idempotency_key)
        limits = _parse_limits({name: fields.get(name) for name in BatchLimits.model_fields})
        own = {
            ROW_BUDGETS.get(n, n): value for n, value in fields.items() if n not in BatchLimits.model_fields
        }
        choice, name = own.pop("repeated_rows", None), own.pop("name", None)
        if name is not None and not (isinstance(name, str) and name.strip() and len(name) <= NAME_CHARACTERS):
            raise InvalidInput(f"A batch's name is text of 1 to {NAME_CHARACTERS} characters.")
        goals = RowGoals(rows, own, self._template_for_batch, parse)
        anew = [choice] if choice == "run" else []
        content = _digest([self.tenant, goals.definition, [row.columns for row in goals.rows], *anew])
        identity = _digest([self.tenant, idempotency_key]) if idempotency_key else content, content
        given = [(digest(goals.work(row)), row) for row in goals.rows]
        options = {"name": name or _default_name(rows, goals.wording), "max_open": max_open}
        options["keep"] = round(self.settings.keep_seconds * 1000)
        while True:
            seen = batches.ids(self.store, self.tenant)
            chosen = rows_to_run(
                self.store, self.tenant, identity[0], given, choice, keyed=bool(idempotency_key)
            )
            total, work = len(chosen), [work for work, _ in chosen]
            with suppress(batches.Raced):
                id, stored, windows = batches.create(
                    self.store, self.tenant, identity, work, limits, seen, **options
                )
                break
        self.publisher.publish(windows)
        for number, (_, row) in enumerate(chosen[stored:], stored + 1):
            spec, goal_id = goals.spec(row), batches.goal_id(id, number)
            place = {"batch": id, "number": number, "columns": dumps(row.columns)}
            envelope = submit.Envelope(self.settings, self.tenant, goal_id, origin={"batch": id}, row=place)
            try:
                self.publisher.publish(submit.submit(self.store, spec, envelope)[1])
            except StoreFull:
                raise StoreFull(
                    f"Batch {id} has {number - 1:,} of its {total:,} rows. {FULL} Then submit it again."
                ) from None
            if progress:
                progress(number, total)
        handle = BatchHandle(self.store, self.publisher, self.tenant, id)
        handle.existed = stored > 0
        return handle

    def _template_for_batch(self, name: str) -> Template:
        try:
            return self.templates.get(name)
        except NotFound as error:
            raise InvalidInput(f"{error} Rows are checked here, so save it or set GOALQ_TEMPLATES.") from None


def _default_name(rows: Rows, wording: str) -> str:
    file = (
        rows.name
        if isinstance(rows, RowFile)
        else os.fspath(rows)
        if isinstance(rows, str | os.PathLike)
        else ""
    )
    # Rows from stdin or from a request's text have a name that is no file's.
    start = f"{Path(file).name}: " if Path(file).suffix else ""
    return (start + " ".join(wording.split()))[:NAME_CHARACTERS]


def _parse_limits(given: Mapping[str, Any]) -> BatchLimits:
    fitting, misfits = validate_fields(BatchLimits, given)
    if misfits:
        raise InvalidInput("\n".join(f"The batch {misfit.problem}" for misfit in misfits))
    return BatchLimits(**fitting)


def _digest(value: Any) -> str:
    return hashlib.sha256(dumps(value, sort_keys=True).encode(errors="replace")).hexdigest()[:32]
