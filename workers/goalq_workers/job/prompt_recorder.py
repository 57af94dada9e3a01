"""Recording what a job's model calls were told."""

from typing import Any

from goalq.model.calls import SHARED, ModelRequest, ToolSchema
from goalq.model.prompt import Prompt
from goalq.security.redaction import Redactor
from goalq.store.history import prompts
from goalq.store.history.prompts import PromptEncoder, Recorded
from goalq.store.jobs.lease import Lease
from goalq.store.records import JobRecord
from goalq.tools.toolbox import Toolbox


class PromptRecorder:
    """Records each prompt as its difference from the last one of the same role."""

    def __init__(self, lease: Lease, record: JobRecord, redact: Redactor) -> None:
        self._lease, self._claimed_at, self._resumed = lease, int(record.claimed_at), record.length > 0
        self._encoder = PromptEncoder(lease.offer.job, redact.in_prompt)
        self._last: dict[str, Recorded] = {}

    def record(self, request: ModelRequest, model: str, toolbox: Toolbox, *, answered: bool) -> None:
        """Send the prompt with the lease's next write, which records the call's reply or its failure."""
        lease = self._lease
        if self._resumed:
            earlier = prompts.of_job(lease.store, lease.offer.goal, lease.offer.job)
            self._last = {each.prompt.role: each for each in earlier if each.prompt.entry < lease.length}
            self._resumed = False
        prompt = as_prompt(request, model, lease.length)
        recorded = Recorded(prompt, _described(toolbox, with_results=not request.tools), self._claimed_at)
        lease.record_prompt(self._encoder.encode(recorded, self._last.get(request.role)))
        # The next try of a failed call takes its place, so nothing may build on it.
        if answered:
            self._last[request.role] = recorded


def as_prompt(request: ModelRequest, model: str, entry: int) -> Prompt:
    """Return the request in the form that is recorded."""
    # Validating would copy every message on every turn.
    return Prompt.model_construct(
        entry=entry,
        role=request.role,
        model=model,
        messages=[
            {name: value for name, value in each.items() if name != SHARED} if SHARED in each else each
            for each in request.messages
        ],
        tools=[_definition(tool) for tool in request.tools],
        response_schema=request.schema,
        temperature=request.temperature,
        max_tokens=request.max_tokens,
    )


def _described(toolbox: Toolbox, *, with_results: bool) -> dict[str, Any]:
    """Only planners are shown the shapes of results, and they are offered no tools to call."""
    return {
        "tools": [
            [_definition(tool.schema), tool.effect, *([tool.output_schema] if with_results else [])]
            for tool in toolbox.tools.values()
        ],
        "agents": [agent.model_dump(mode="json", exclude_defaults=True) for agent in toolbox.agents.values()],
    }


def _definition(tool: ToolSchema) -> dict[str, Any]:
    return {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
