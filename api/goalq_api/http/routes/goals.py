"""Submitting and reading goals."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Literal
from urllib.parse import quote

from fastapi import Depends, Header, Query, Request, Response
from pydantic import TypeAdapter, ValidationError

from goalq.errors import InvalidInput
from goalq.goal import Goal, GoalStatus
from goalq.serialization.json_codec import dumps
from goalq.store.goals import listing, notifications, queries, results
from goalq.suggestions import Suggester
from goalq_api.http.bodies import PRIVATE, json_bytes, reply
from goalq_api.http.dependencies import ClientDep, ServiceDep
from goalq_api.http.models import Notices, StepDetail, SubmittedFields
from goalq_api.http.routes import tenant_router
from goalq_api.http.submit_policy import permitted_spec
from goalq_api.http.uploads import Submitted, takes_goal
from goalq_api.web import markdown

router = tenant_router("goals")

_TRACEPARENT = re.compile(r"00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")
_TEXTS = TypeAdapter(list[str])
_FILTER = "metadata."
_LIST_PARAMETERS = ("status", "limit", "after", "oldest_first", "cause", "failed_tool", "since", "until")
_MEDIA_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+(; ?charset=[\w-]+)?", re.ASCII)
_RUNNABLE = re.compile("html|[/+]xml|xsl|script|css|wasm|multipart", re.IGNORECASE)


@router.post("/goals", status_code=202, response_model=Goal, **takes_goal())
def submit_goal(
    service: ServiceDep,
    client: ClientDep,
    submitted: Submitted,
    request: Request,
    idempotency_key: Annotated[
        str | None, Header(alias="Idempotency-Key", min_length=1, max_length=255)
    ] = None,
) -> Response:
    """Submit a goal. The same `Idempotency-Key` gives the same goal, or 422 if the fields differ.

    To attach files, send `multipart/form-data`. A `traceparent` header is honoured.
    """
    trace = request.headers.get("traceparent", "")
    handle = client.enqueue(
        submitted.spec(partial(permitted_spec, service)),
        idempotency_key=idempotency_key and as_typed(idempotency_key),
        max_open=service.options.max_open_goals,
        trace=trace if _TRACEPARENT.fullmatch(trace) else None,
    )
    return reply(handle.get(), 202, {"Location": f"/v1/goals/{quote(handle.id, safe='')}"})


def as_typed(header: str) -> str:
    """Decode a header as UTF-8, so that a key in Chinese equals the same key from a Python client."""
    try:
        return header.encode("latin-1").decode()
    except UnicodeError:
        return header


@router.get("/goals", response_model=listing.Page)
def list_goals(
    client: ClientDep,
    request: Request,
    status: Literal[GoalStatus, "attention", "partial", ""] = "",
    limit: Annotated[int, Query(ge=1, le=listing.MAX_LIMIT)] = 20,
    after: str = "",
    oldest_first: bool = False,
    cause: str = "",
    failed_tool: str = "",
    since: str = "",
    until: str = "",
) -> Response:
    """List goals, newest first unless `oldest_first`. Pass a page's `next` as `after`.

    The status `attention` finds goals in which anything waits for a person, and `partial` those that
    completed in part. `metadata.KEY=VALUE` filters by metadata, `cause` by why a goal failed or is partial,
    and `since` and `until` by the time of submission.
    """
    metadata = metadata_filter(request, _LIST_PARAMETERS)
    return reply(
        client.list(
            status=status or None,
            metadata=metadata,
            limit=limit,
            after=after or None,
            oldest_first=oldest_first,
            cause=cause,
            failed_tool=failed_tool,
            since=since or None,
            until=until or None,
        )
    )


def metadata_filter(request: Request, parameters: Sequence[str]) -> dict[str, str]:
    """Return the query's `metadata.KEY=VALUE` pairs. Refuses any name besides those and `parameters`."""
    metadata = {}
    for name, value in request.query_params.items():
        if name.startswith(_FILTER):
            metadata[name.removeprefix(_FILTER)] = value
        elif name not in parameters:
            # To ignore a misspelt filter would list other customers' goals as if they matched.
            hint = Suggester(parameters).hint(name) + " To filter by metadata, write metadata.KEY=VALUE."
            raise InvalidInput(f"There is no parameter {name[:80]!r}.{hint}")
    return metadata


@router.get("/goals/{id}/fields", response_model=SubmittedFields)
def get_fields(client: ClientDep, id: str) -> Response:
    """Read the fields that a goal was submitted with. Its plan, its files and any defaults are left out."""
    fields = queries.submitted_fields(client.store, id, client.tenant)
    fields.pop("files", None)
    return reply(SubmittedFields(fields=fields))


@router.post("/markdown", include_in_schema=False)
def parse_markdown(body: Annotated[bytes, Depends(json_bytes)]) -> Response:
    """Parse answers' Markdown for the page. It is no part of the public API."""
    try:
        texts = _TEXTS.validate_json(body)
    except ValidationError:
        raise InvalidInput("The request should be a list of texts.") from None
    if sum(len(text) or 1 for text in texts) > markdown.MAX_CHARACTERS:
        raise InvalidInput(f"The texts have more than {markdown.MAX_CHARACTERS:,} characters.")
    parsed = dumps({"elements": [markdown.elements(text) for text in texts]})
    return Response(parsed, headers=PRIVATE, media_type="application/json")


@router.get("/goals/{id}/steps/{step:text}", response_model=StepDetail)
def get_step(client: ClientDep, id: str, step: str) -> Response:
    """Read a step with its transcript. Percent-encode the step's id."""
    handle = client.handle(id)
    return reply(StepDetail(**dict(handle.step(step)), transcript=handle.transcript(step)))


@router.get("/goals/{id}/notices", response_model=Notices)
def list_notices(client: ClientDep, id: str) -> Response:
    """List each attempt to deliver the goal's `webhook` and `notify`."""
    queries.record(client.store, id, client.tenant)
    return reply(Notices(notices=notifications.of_goal(client.store, id)))


@router.get(
    "/goals/{id}/artifacts/{name:text}",
    response_class=Response,
    responses={200: {"description": "The file, as an attachment.", "content": {"*/*": {}}}},
)
def get_artifact(client: ClientDep, id: str, name: str) -> Response:
    """Download a saved file. A type that a browser could run is sent as application/octet-stream."""
    queries.record(client.store, id, client.tenant)
    about, data = results.artifact(client.store, id, name)
    harmless = _MEDIA_TYPE.fullmatch(about.content_type) and not _RUNNABLE.search(about.content_type)
    filename = re.split(r"[/\\]", name)[-1] or "artifact"
    plain = re.sub(r"[^\w.-]", "_", filename, flags=re.ASCII)
    encoded = quote(filename, safe="")
    headers = {
        "Content-Type": about.content_type if harmless else "application/octet-stream",
        "Content-Disposition": f"attachment; filename=\"{plain}\"; filename*=UTF-8''{encoded}",
        "Content-Security-Policy": "sandbox; default-src 'none'",
    }
    return Response(data, headers=PRIVATE | headers)
