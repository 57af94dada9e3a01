"""Reads a reply with which a model declines a goal or a task: `needs` or `cannot`."""

from typing import Any

from goalq.errors import JobFailed
from goalq.plan import StoredStep
from goalq_planner.parsing.extract_json import BrokenJson, json_values
from goalq_planner.prompting.truncate import clip

NEEDS, CANNOT = "needs_information", "cannot_plan"
CODES = {"needs": NEEDS, "cannot": CANNOT}
"""The error code for each key of such a reply."""
NO_VALUE = ("none", "null", "n/a")
"""What models write for a field that they have no use for."""
_REMARKS = ("reason", "why", "explanation", "message")


class Declined(JobFailed):
    """A model lacks a value, or a tool. The message is its question or its reason."""


def raise_if_declined(reply: Any) -> None:
    """Raise Declined if the JSON value has a `needs` or a `cannot`, whatever else it has."""
    for key, code in CODES.items():
        text = reply.get(key) if isinstance(reply, dict) else None
        if isinstance(text, list) and all(isinstance(part, str) for part in text):
            text = " ".join(text)
        if isinstance(text, str) and text.strip().lower() not in ("", *NO_VALUE):
            raise Declined(code, clip(text.strip(), 2_000))


def decline_in(content: str, step: StoredStep) -> Declined | None:
    """Return the decline with which a task's reply starts or ends. A judge's verdict is never one."""
    keys = {*CODES, *_REMARKS} - (step.output_schema or {}).get("properties", {}).keys()
    text = content.strip("` \n").removeprefix("json").lstrip()
    starts, ends = text.startswith("{"), text.endswith("}")
    try:
        values = json_values(content) if (starts or ends) and step.tool_access != "none" else []
        for reply in values[:1] * starts + values[-1:] * ends:
            if isinstance(reply, dict) and reply.keys() <= keys:
                raise_if_declined(reply)
    except Declined as declined:
        return declined
    except BrokenJson:
        pass
    return None
