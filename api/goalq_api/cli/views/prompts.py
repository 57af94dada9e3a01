"""The prompts of a step, each printed as what it adds to the one before."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from textwrap import indent

from goalq.model.calls import ChatMessage
from goalq.model.prompt import Prompt
from goalq.serialization.json_codec import as_text, dumps
from goalq_api.cli.views import formatting


def prompt_lines(sent: Sequence[Prompt]) -> Iterator[str]:
    """Yield the lines that show each prompt."""
    for number, (before, prompt) in enumerate(zip([None, *sent], sent, strict=False), 1):
        yield ("\n" if before else "") + f"Call {number}: {prompt.role}, to {prompt.model}"
        if prompt.tools != (before.tools if before else []):
            yield _labelled("tools", ", ".join(tool["name"] for tool in prompt.tools) or "none")
        if prompt.response_schema and not (before and before.response_schema == prompt.response_schema):
            yield _labelled("schema", dumps(prompt.response_schema))
        pairs = zip(prompt.messages, before.messages if before else (), strict=False)
        if same := len(list(takewhile(lambda pair: pair[0] == pair[1], pairs))):
            yield _labelled("", f"(the first {formatting.count(same, 'message')} of call {number - 1}, then)")
        yield from (_labelled(message["role"], _text(message)) for message in prompt.messages[same:])


def _text(message: ChatMessage) -> str:
    calls = (call["function"] for call in message.get("tool_calls") or ())
    asked = (f"{call['name']}({as_text(call['arguments'])})" for call in calls)
    return "\n".join(filter(None, [as_text(message.get("content") or ""), *asked]))


def _labelled(label: str, text: str) -> str:
    return f"{label:<10}{indent(text, ' ' * 10).lstrip()}"
