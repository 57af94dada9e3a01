"""A goal with files, sent as multipart/form-data."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

from anyio import to_thread
from fastapi import Depends, Request
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Message

from goalq import limits
from goalq.errors import InvalidInput, LimitExceeded
from goalq.files import attachments
from goalq.files.attachments import Attachment
from goalq.goal.spec import GoalSpec
from goalq.serialization.json_codec import dumps
from goalq_api.http.bodies import SUBJECT, Body, json_bytes
from goalq_api.http.openapi import takes
from goalq_api.http.problems import HttpProblem

MEDIA_TYPE = "multipart/form-data"
_FORM_SCHEMA = {
    "type": "object",
    "description": "Each other part is a field of GoalSpec: text as it is, anything else as JSON.",
    "properties": {
        "goal": {"type": "string"},
        "files": {"type": "array", "items": {"type": "string", "format": "binary"}},
    },
    "required": ["goal"],
}

_MAX_BYTES = attachments.MAX_TOTAL_BYTES + limits.REQUEST_BYTES
_FILE_PARTS = ("files", "files[]", "file")
_TEXT_FIELDS = {
    name for name, field in GoalSpec.model_fields.items() if field.annotation in (str, str | None)
}


@dataclass(frozen=True)
class Submission:
    """A goal's fields, and the files that were uploaded beside them."""

    body: Body
    files: list[Attachment]

    def spec(self, parse: Callable[[dict[str, Any]], GoalSpec]) -> GoalSpec:
        """Return the spec that `parse` makes of the fields and the files."""
        uploaded = {"files": self.files} if self.files else {}
        return self.body.parsed(GoalSpec, lambda fields: parse(fields | uploaded))


def takes_goal() -> dict[str, Any]:
    """Return the keywords for the route that reads a `Submission`."""
    keywords = takes(GoalSpec)
    keywords["openapi_extra"]["requestBody"]["content"][MEDIA_TYPE] = {"schema": _FORM_SCHEMA}
    return keywords


async def _submission(request: Request) -> Submission:
    # Another site's form can send this type unasked. It has no key, and a server without keys checks Origin.
    content_type = request.headers.get("content-type", "").lower()
    if not (content_type.startswith(MEDIA_TYPE) and "boundary=" in content_type):
        return Submission(await to_thread.run_sync(Body, await json_bytes(request)), [])
    try:
        async with _limited(request).form(max_part_size=limits.REQUEST_BYTES) as form:
            return await to_thread.run_sync(_read, form)
    except ClientDisconnect:
        raise InvalidInput(f"{SUBJECT} was cut short.") from None
    except (HTTPException, ValueError) as error:
        if isinstance(error, InvalidInput):
            raise
        raise InvalidInput(f"{SUBJECT} is not a usable form: {getattr(error, 'detail', error)}") from None


Submitted = Annotated[Submission, Depends(_submission)]


def _limited(request: Request) -> Request:
    """Return the request with a body that is refused as soon as it is known to be too large."""
    received = 0

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        _check_size(received)
        return message

    _check_size(int(request.headers.get("content-length", 0)))
    return Request(request.scope, receive)


def _check_size(size: int) -> None:
    if size > _MAX_BYTES:
        limit = f"the limit on a goal's files is {attachments.MAX_TOTAL_BYTES // 10**6} MB"
        raise HttpProblem(413, LimitExceeded.code, f"{SUBJECT} is too large; {limit}.")


def _read(form: FormData) -> Submission:
    uploads, members = [], []
    for name, part in form.multi_items():
        if name not in _FILE_PARTS:
            members.append(f"{dumps(name)}:{_as_json(name, part)}")
        elif not isinstance(part, UploadFile):
            raise InvalidInput(f"The part {name!r} has no file name. With curl, write -F {name}=@PATH.")
        elif part.filename or part.size:  # A browser sends an empty part when no file was chosen.
            # Browsers and curl write a quote in a file's name as %22.
            path = (part.filename or "").replace("%22", '"').replace("\\", "/")
            uploads.append((path.rpartition("/")[2], part.file))
    try:
        files = attachments.read_local(uploads)
    except LimitExceeded as error:
        raise HttpProblem(413, error.code, str(error)) from None
    return Submission(Body(f"{{{','.join(members)}}}".encode()), files)


def _as_json(name: str, part: UploadFile | str) -> str:
    if isinstance(part, UploadFile):
        if name not in GoalSpec.model_fields:
            raise InvalidInput(f"The part {name[:80]!r} is a file. Send each file in a part named 'files'.")
        part = part.file.read(limits.REQUEST_BYTES + 1).decode("utf-8-sig")
    with suppress(ValueError, RecursionError):
        if name not in _TEXT_FIELDS:
            json.loads(part)
            return part
    return dumps(part)
