"""The scripts take their figures from their prompts, as a model must, so a broken data flow shows."""

import json
import re
from typing import Any

from goalq.testing import Request


def result_of(request: Request, step: str) -> Any:
    """The JSON result of an earlier step, as the prompt shows it."""
    start = re.search(rf"(?:^|: )- {re.escape(step)} \(.*?\): (?=[{{\[])", request.text, re.MULTILINE)
    assert start, f"The prompt of {request.step} does not show the result of {step}."
    return json.JSONDecoder().raw_decode(request.text, start.end())[0]


def observed(request: Request) -> Any:
    """What the last tool call returned."""
    return json.loads(request.observations[-1])
