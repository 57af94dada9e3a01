"""A mock of OpenAI that checks requests against the SDK's types, and refuses what the service refuses."""

import json
import re
from functools import cache

from jsonschema import Draft202012Validator
from openai.types.chat import completion_create_params as chat
from openai.types.responses import response_create_params as responses
from pydantic import TypeAdapter

from goalq.testing.scripted_model.protocol import Raw, response_to
from tests.model.wire import refusal

MOST_TOOLS = 128
_PARAMETERS = {
    ("chat", False): chat.CompletionCreateParamsNonStreaming,
    ("chat", True): chat.CompletionCreateParamsStreaming,
    ("responses", False): responses.ResponseCreateParamsNonStreaming,
    ("responses", True): responses.ResponseCreateParamsStreaming,
}


def api_of(request):
    return "responses" if "input" in request.body else "chat"


class StrictOpenAI:
    """A script that gives `script`'s replies to the requests that OpenAI would take.

    A model whose name starts with gpt-6 reasons, and one whose name ends in -pro has only the Responses API.
    """

    def __init__(self, script):
        self.refusals = []
        self._script = script
        self._issued = {}

    def __call__(self, request):
        _validator(api_of(request), bool(request.body.get("stream"))).validate(request.body)
        rules = (
            self._responses_rules(request.body) if api_of(request) == "responses" else _chat_rules(request)
        )
        for message in (*rules, *_shared_rules(request)):
            self.refusals.append(message)
            return refusal(message, 404 if "only supported in" in message else 400)
        reply = response_to(request, self._script(request))
        return self._noting_items(request, reply) if api_of(request) == "responses" else reply

    def _noting_items(self, request, reply):
        """Remembers which reasoning item came before each item, and which model wrote it."""

        def note(response):
            items = response.get("output", [])
            for before, item in zip([None, *items], items, strict=False):
                self._issued[item["id"]] = request.body["model"], item, before

        def note_events(text):
            for data in re.findall(r"^data: (.*)$", text, re.M):
                note(json.loads(data).get("response", {}))
            return text

        if isinstance(reply.body, dict):
            note(reply.body)
        elif isinstance(reply.body, str):
            note_events(reply.body)
        else:
            return Raw(reply.status, map(note_events, reply.body), reply.headers)
        return reply

    def _responses_rules(self, body):
        assert body["store"] is False and "previous_response_id" not in body
        if body.get("max_output_tokens", 16) < 16:
            yield "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16."
        if any(tool["strict"] for tool in body.get("tools", ())):
            yield "Invalid schema for function: 'additionalProperties' is required to be false."
        items = body["input"]
        for before, item, after in zip([None, *items], items, [*items[1:], {}], strict=False):
            model, issued, issued_before = self._issued.get(item.get("id"), (None, None, None))
            if item.get("type") == "reasoning":
                if "encrypted_content" not in item:
                    yield "Item not found. Items are not persisted when `store` is set to false."
                if (model, issued) != (body["model"], item):
                    yield f"The encrypted content for item {item['id']} could not be verified."
                if "id" not in after:
                    yield "Item of type 'reasoning' was provided without its required following item."
            elif issued_before and issued_before["type"] == "reasoning" and before != issued_before:
                yield f"Item '{item['id']}' was provided without its required 'reasoning' item."


def _chat_rules(request):
    body, model = request.body, request.body["model"]
    if model.endswith("-pro"):
        yield "This model is only supported in v1/responses and not in v1/chat/completions."
    if model.startswith("gpt-6") and request.tools and body.get("reasoning_effort") != "none":
        yield (
            f"Function tools with reasoning_effort are not supported for {model} in /v1/chat/completions. "
            "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
        )
    if model.startswith("gpt-6") and "max_tokens" in body:
        yield "Unsupported parameter: 'max_tokens' is not supported with this model."
    if "stream_options" in body and not body.get("stream"):
        yield "The 'stream_options' parameter is only allowed when 'stream' is enabled."


def _shared_rules(request):
    if request.body["model"].startswith("gpt-6") and "temperature" in request.body:
        yield "Unsupported parameter: 'temperature' is not supported with this model."
    if len(request.tools) > MOST_TOOLS:
        yield (
            f"Invalid 'tools': array too long. Expected an array with maximum length {MOST_TOOLS}, "
            f"but got an array with length {len(request.tools)} instead."
        )
    for tool in request.body.get("tools", ()):
        function = tool.get("function", tool)
        if _lacks_items(function["parameters"]):
            yield f"Invalid schema for function '{function['name']}': array schema missing items."
    unanswered = set()
    for message in request.messages:
        if message["role"] == "tool":
            if message["tool_call_id"] not in unanswered:
                yield f"No tool call found for function call output with call_id {message['tool_call_id']}."
            unanswered.discard(message["tool_call_id"])
        elif unanswered:
            break
        unanswered |= {call["id"] for call in message.get("tool_calls", ())}
    if unanswered:
        yield f"No tool output found for function call {min(unanswered)}."


def _lacks_items(schema):
    if isinstance(schema, dict):
        return (schema.get("type") == "array" and "items" not in schema) or _lacks_items([*schema.values()])
    return isinstance(schema, list) and any(map(_lacks_items, schema))


@cache
def _validator(api, streams):
    schema = TypeAdapter(_PARAMETERS[api, streams]).json_schema()
    for typed_dict in (schema, *schema["$defs"].values()):
        typed_dict.setdefault("additionalProperties", False)
    return Draft202012Validator(schema)
