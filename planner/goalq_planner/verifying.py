"""A model's check of a step's result, and its reflection on a failed one (Reflexion)."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from goalq.jsontext import as_text
from goalq.model.calls import Ask, Message
from goalq_planner.asking import Question, Unusable, settle
from goalq_planner.fitting import clip
from goalq_planner.prompting import conversation, instructions, section
from goalq_planner.results import read_result_text

_VERDICT = {
    "type": "object",
    "properties": {"fault": {"type": "string"}, "passes": {"type": "boolean"}},
    "required": ["fault", "passes"],
    "additionalProperties": False,
}
_READABLE = {**_VERDICT, "required": ["passes"], "additionalProperties": True}


@dataclass(frozen=True)
class Attempt:
    goal: str
    task: str
    expected: str | None
    result: Any


def fault_in(attempt: Attempt, ask: Ask) -> str | None:
    prompt = partial(_prompt, "verifier", attempt, None)
    return settle(Question("verifier", "verdict", prompt, _read_verdict, "bad_verdict", _VERDICT), ask)


def reflect(attempt: Attempt, fault: str, ask: Ask) -> str:
    prompt = partial(_prompt, "reflexion", attempt, fault)
    return settle(Question("reflector", "reflection", prompt, str.strip, "bad_reflection"), ask)


def _prompt(name: str, attempt: Attempt, fault: str | None, room: int) -> list[Message]:
    parts = {"Goal": attempt.goal, "Task": attempt.task, "Expected": attempt.expected}
    return conversation(
        [instructions(name)],
        [
            *(section(title, clip(text or "", room // 4)) for title, text in parts.items()),
            section("Result", clip(as_text(attempt.result), room) or "(empty)"),
            section("The check found", clip(fault or "", room // 4)),
        ],
    )


def _read_verdict(content: str) -> str | None:
    verdict, faults = read_result_text(content, _READABLE)
    if faults:
        raise Unusable(*faults)
    return None if verdict["passes"] else verdict.get("fault") or "It is not what was expected."
