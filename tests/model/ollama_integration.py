"""Both backends against a real Ollama. It takes minutes, so pytest runs it only when it is named:

TEST_OLLAMA_URL=http://localhost:11434 TEST_OLLAMA_MODEL=NAME pytest tests/model/ollama_integration.py

The model must have native tool calls. A copy of it with a small context is created, and deleted again.
"""

import json
import os
from contextlib import closing
from dataclasses import replace

import httpx2
import pytest

from goalq.model.calls import ModelRequest, ToolSchema
from goalq.model.errors import ContextOverflow
from goalq.model.gateway import Gateway
from goalq.settings import Settings
from tests.model.wire import after

pytestmark = pytest.mark.timeout(900)

URL, MODEL = os.environ["TEST_OLLAMA_URL"], os.environ["TEST_OLLAMA_MODEL"]
SMALL, SMALL_CONTEXT = "goalq-test-small-context", 128
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}


@pytest.fixture(params=["chat", "responses"])
def gateway(request):
    tables = {"models": {name: {"api": request.param} for name in (MODEL, SMALL)}}
    settings = Settings(base_url=f"{URL}/v1", model=MODEL, tables=tables, model_timeout_seconds=800)
    with closing(Gateway(settings)) as gateway:
        yield gateway


@pytest.fixture(scope="module")
def small_model():
    copy = {"model": SMALL, "from": MODEL, "parameters": {"num_ctx": SMALL_CONTEXT}, "stream": False}
    httpx2.post(f"{URL}/api/create", json=copy, timeout=120).raise_for_status()
    yield SMALL
    httpx2.request("DELETE", f"{URL}/api/delete", json={"model": SMALL}, timeout=120).raise_for_status()


def asking(prompt, **fields):
    messages = [{"role": "user", "content": prompt}]
    return ModelRequest("step", messages, **{"temperature": 0, "max_tokens": 40} | fields)


def test_a_tool_is_called_and_its_result_is_used(gateway):
    weather = ToolSchema("get_weather", "Get a city's weather.", CITY)
    request = asking(
        "Call get_weather for Paris. Write only the <tool_call>.", tools=(weather,), on_content=len
    )
    reply = gateway.complete(request)
    assert [(call.name, call.arguments) for call in reply.tool_calls] == [("get_weather", {"city": "Paris"})]
    answer = gateway.complete(replace(request, messages=[*request.messages, *after(reply, "17 degrees")]))
    assert "17" in answer.content
    assert not gateway.caller(gateway.routes.to(MODEL)).capabilities().json_actions


def test_text_streams_and_is_counted(gateway):
    heard = []
    reply = gateway.complete(asking("Count from 1 to 5.", max_tokens=12, on_content=heard.append))
    assert len(heard) > 2
    assert all(reply.content.startswith(text) for text in heard)
    assert (reply.usage.estimated, reply.usage.completion_tokens <= 12) == (False, True)


def test_a_schema_is_enforced(gateway):
    assert "Paris" in json.loads(gateway.complete(asking("France's capital?", schema=CITY)).content)["city"]


def test_a_prompt_past_the_context_is_an_overflow(gateway, small_model):
    prompt = f"The code is 7391. {'The tea is green. ' * 60} What is the code?"
    with pytest.raises(ContextOverflow):
        gateway.complete(asking(prompt, model=small_model, max_tokens=16))
