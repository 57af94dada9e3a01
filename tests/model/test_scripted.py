import json
import threading
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import openai
import pytest

from goalq.model.errors import RequestRefused
from goalq.testing import ScriptedModel, call
from tests.model.wire import OPENING, PRICE, after, ask


def test_roles_have_their_own_scripts_and_see_the_conversation(connect):
    def step(request):
        return f"It is {request.observations[0]}." if request.turn else call("price", tool="tea")

    with ScriptedModel(planner={"steps": []}, step=step) as model:
        gateway = connect(model)
        assert json.loads(gateway.complete(ask(role="planner")).content) == {"steps": []}
        first = gateway.complete(ask(tools=(PRICE,)))
        assert first.tool_calls[0].arguments == {"tool": "tea"}
        assert gateway.complete(ask(*after(first))).content == "It is 4.5."
    assert [request.tools for request in model.calls("step")] == [["price"], []]


@pytest.mark.parametrize(
    ("roles", "error"),
    [({"step": lambda _: 1 / 0}, ZeroDivisionError), ({}, AssertionError), ({"step": 3}, TypeError)],
)
def test_a_faulty_script_is_refused_for_good_and_raised_at_the_end(connect, roles, error):
    with pytest.raises(error), ScriptedModel(**roles) as model, pytest.raises(RequestRefused):
        connect(model).complete(ask(temperature=0))
    assert len(model.requests) <= 1


def test_the_sdks_own_parser_reads_its_stream():
    text = "A reply that takes several chunks, 中文 too."
    with ScriptedModel(text) as model, openai.OpenAI(base_url=model.url, api_key="x") as client:
        chunks = list(client.post("/chat/completions", **streamed()))
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks[:-1]) == text
    assert chunks[-1].usage.completion_tokens > 0


def streamed():
    from openai.types.chat import ChatCompletionChunk as Chunk

    body = {"model": "m", "messages": OPENING, "stream": True}
    return {"body": body, "cast_to": Chunk, "stream": True, "stream_cls": openai.Stream[Chunk]}


def test_hundreds_of_calls_can_wait_at_once(stack):
    everyone = threading.Barrier(400, timeout=60)
    model = stack.enter_context(ScriptedModel(lambda _: str(everyone.wait())))
    links = [stack.enter_context(closing(HTTPConnection(urlsplit(model.url).netloc))) for _ in range(400)]
    for link in links:
        link.request("POST", "/v1/chat/completions", b"{}")
    assert {link.getresponse().status for link in links} == {200}
