"""A model's check of a step's result, and its reflection on a failed one (Reflexion)."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from goalq.model.calls import ChatMessage, ModelCall
from goalq.serialization.json_codec import as_text
from goalq_planner.parsing.results import read_result_text
from goalq_planner.prompting.sections import conversation, instructions, section
from goalq_planner.prompting.structured_output import InvalidReply, StructuredRequest, ask_until_valid
from goalq_planner.prompting.truncate import clip

_VERDICT = {
    "type": "object",
    "properties": {"fault": {"type": "string"}, "passes": {"type": "boolean"}},
    "required": ["fault", "passes"],
    "additionalProperties": False,
}
_READABLE = {**_VERDICT, "required": ["passes"], "additionalProperties": True}


@dataclass(frozen=True)
class Attempt:
    """A step's result, with what was asked of it."""

    goal: str
    task: str
    expected: str | None
    result: Any


def fault_in(attempt: Attempt, call_model: ModelCall) -> str | None:
    """Ask the verifier what is wrong with a result. None means that it passes."""
    prompt = partial(_prompt, "verifier", attempt, None)
    return ask_until_valid(
        StructuredRequest("verifier", "verdict", prompt, _read_verdict, "bad_verdict", _VERDICT), call_model
    )


def reflect(attempt: Attempt, fault: str, call_model: ModelCall) -> str:
    """Ask the reflector what the next attempt should do differently."""
    prompt = partial(_prompt, "reflexion", attempt, fault)
    return ask_until_valid(
        StructuredRequest("reflector", "reflection", prompt, str.strip, "bad_reflection"), call_model
    )


def _prompt(name: str, attempt: Attempt, fault: str | None, max_chars: int) -> list[ChatMessage]:
    parts = {"Goal": attempt.goal, "Task": attempt.task, "Expected": attempt.expected}
    return conversation(
        [instructions(name)],
        [
            *(section(title, clip(text or "", max_chars // 4)) for title, text in parts.items()),
            section("Result", clip(as_text(attempt.result), max_chars) or "(empty)"),
            section("The check found", clip(fault or "", max_chars // 4)),
        ],
    )


def _read_verdict(content: str) -> str | None:
    verdict, faults = read_result_text(content, _READABLE)
    if faults:
        raise InvalidReply(*faults)
    return None if verdict["passes"] else verdict.get("fault") or "It is not what was expected."
