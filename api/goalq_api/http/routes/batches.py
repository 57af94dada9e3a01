"""Batches: one goal for each row of a table."""

from functools import partial
from itertools import islice
from typing import Annotated, Any, Literal

from fastapi import Header, Query, Response

from goalq.batch import Batch
from goalq.batch.models import BatchRetryPreview, RowStatus
from goalq.batch.results import as_csv, as_xlsx
from goalq.batch.rows import RowFile, Rows
from goalq.errors import InvalidInput
from goalq.files.attachments import sent_content
from goalq_api.http.bodies import PRIVATE, Data, reply
from goalq_api.http.dependencies import ClientDep, ServiceDep, who
from goalq_api.http.models import Attributed, Batches, BatchRetry, NewBatch, RowPage
from goalq_api.http.openapi import takes
from goalq_api.http.routes import tenant_router
from goalq_api.http.routes.goals import as_typed
from goalq_api.http.submit_policy import permitted_spec

router = tenant_router("batches")

_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

Limit = Annotated[int, Query(ge=1, le=1000)]


@router.post("/batches", status_code=202, response_model=Batch, **takes(NewBatch))
def submit_batch(
    service: ServiceDep,
    client: ClientDep,
    data: Data,
    idempotency_key: Annotated[
        str | None, Header(alias="Idempotency-Key", min_length=1, max_length=255)
    ] = None,
) -> Response:
    """Submit a goal for each of `rows`, or each row of `csv` or `file`.

    The same body gives the same batch, unless `Idempotency-Key` differs.
    """
    fields: dict[str, Any] = data.parsed(NewBatch, dict)
    handle = client.enqueue_batch(
        _take_rows(fields),
        fields,
        idempotency_key=idempotency_key and as_typed(idempotency_key),
        max_open=service.options.max_open_goals,
        parse=partial(permitted_spec, service),
    )
    return reply(handle.get(), 202, {"Location": f"/v1/batches/{handle.id}"})


def _take_rows(fields: dict[str, Any]) -> Rows:
    rows, csv, file = (fields.pop(name, None) for name in ("rows", "csv", "file"))
    if [rows, csv, file].count(None) != 2:
        raise InvalidInput("Give either `rows`, a list of objects; `csv`, the text of a file; or `file`.")
    if rows is not None:
        return list(rows)
    return RowFile("csv", csv) if file is None else RowFile(*sent_content(file))


@router.get("/batches", response_model=Batches)
def list_batches(client: ClientDep, limit: Limit = 20, after: str = "") -> Response:
    """List the tenant's batches, newest first. Pass a page's `next` as `after`."""
    found = client.list_batches(limit, after or None)
    has_more = len(found) == limit and client.list_batches(1, found[-1].id)
    return reply(Batches(batches=found, next=found[-1].id if has_more else None))


@router.get("/batches/{id}", response_model=Batch)
def get_batch(client: ClientDep, id: str) -> Response:
    """Read a batch's progress and usage."""
    return reply(client.batch(id).get())


@router.get("/batches/{id}/rows", response_model=RowPage)
def list_rows(
    client: ClientDep,
    id: str,
    status: RowStatus | None = None,
    after: Annotated[int, Query(ge=0)] = 0,
    limit: Limit = 100,
) -> Response:
    """List rows with their outcomes, in the input's order. Pass a page's `next` as `after`."""
    rows = list(islice(client.batch(id).results(status=status, after=after), limit + 1))
    return reply(RowPage(rows=rows[:limit], next=rows[limit - 1].row if len(rows) > limit else None))


@router.get(
    "/batches/{id}/results",
    response_class=Response,
    responses={200: {"description": "The file, as an attachment.", "content": {"text/csv": {}, _XLSX: {}}}},
)
def get_results(
    client: ClientDep, id: str, status: RowStatus | None = None, format: Literal["csv", "xlsx"] = "csv"
) -> Response:
    """Download every row with its outcome, as CSV or xlsx."""
    results = client.batch(id).results(status=status)
    headers = PRIVATE | {"Content-Disposition": f'attachment; filename="results.{format}"'}
    if format == "xlsx":
        return Response(as_xlsx(results), headers=headers, media_type=_XLSX)
    content = as_csv(results).encode("utf-8-sig", errors="replace")
    return Response(content, headers=headers, media_type="text/csv")


@router.get("/batches/{id}/retry", response_model=BatchRetryPreview)
def preview_batch_retry(client: ClientDep, id: str) -> Response:
    """Count the rows that a retry would continue, and list the unsafe calls that they may make again."""
    return reply(client.batch(id).preview_retry())


@router.post("/batches/{id}/retry", response_model=Batch, **takes(BatchRetry, required=False))
def retry_batch(client: ClientDep, id: str, data: Data) -> Response:
    """Continue the failed rows from their failures. Each limit that is given replaces the batch's."""
    handle, retry = client.batch(id), data.read_as(BatchRetry)
    handle.retry(by=who(client, retry.by), **retry.model_dump(exclude_unset=True, exclude={"by"}))
    return reply(handle.get())


@router.post("/batches/{id}/cancel", response_model=Batch, **takes(Attributed, required=False))
def cancel_batch(client: ClientDep, id: str, data: Data) -> Response:
    """Start no more rows, and cancel those that have not ended."""
    handle = client.batch(id)
    handle.cancel(by=who(client, data.read_as(Attributed).by))
    return reply(handle.get())
