"""Routes for a goal's messages and the conversation that it is part of."""

from typing import Annotated

from fastapi import Header, Response

from goalq.goal import Conversation, Goal
from goalq_api.http.bodies import Data, reply
from goalq_api.http.dependencies import ClientDep, who
from goalq_api.http.models import NewMessage
from goalq_api.http.openapi import takes
from goalq_api.http.routes import tenant_router
from goalq_api.http.routes.goals import as_typed

router = tenant_router("conversations")


@router.post("/goals/{id}/messages", response_model=Goal, **takes(NewMessage))
def send_message(
    client: ClientDep,
    id: str,
    data: Data,
    idempotency_key: Annotated[
        str | None, Header(alias="Idempotency-Key", min_length=1, max_length=255)
    ] = None,
) -> Response:
    """Give a running goal a message. The same `Idempotency-Key` gives one message. 409 if it has ended."""
    handle, message = client.handle(id), data.read_as(NewMessage)
    key = idempotency_key and as_typed(idempotency_key)
    handle.send(message.text, by=who(client, message.by), idempotency_key=key, untrusted=message.untrusted)
    return reply(handle.get())


@router.get("/goals/{id}/conversation", response_model=Conversation)
def get_conversation(client: ClientDep, id: str) -> Response:
    """List the requests, messages and answers of the chain of goals that this one is part of."""
    return reply(client.handle(id).conversation())
