"""The tools of `goalq mcp`. Their docstrings are what the calling model reads."""

import asyncio
import functools
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, Literal

from mcp import types
from pydantic import BeforeValidator, Field

from goalq.client import AsyncClient
from goalq.errors import Conflict, GoalqError
from goalq.goal import Goal, GoalStatus, Waiting
from goalq.goal.decision_kinds import Verdict
from goalq.security.redaction import Redactor
from goalq.serialization.json_codec import as_text, dumps
from goalq_api.mcp_server import reports
from goalq_workers.tools.mcp.sdk import IS_VERSION_1

if TYPE_CHECKING or not IS_VERSION_1:
    from mcp.server.mcpserver import Context, MCPServer
else:
    from mcp.server.fastmcp import Context
    from mcp.server.fastmcp import FastMCP as MCPServer

INSTRUCTIONS = (
    "goalq plans a goal and runs it on workers, where it outlives this connection. "
    "Call submit_goal once, then follow_goal until the goal has ended or waits for a person."
)
BY = "goalq mcp"
_PROGRESS_SECONDS = 1

# Clients commonly give up on a request after a minute.
WaitSeconds = Annotated[float, Field(ge=0, le=50, description="How long to wait for it to end.")]
# Version 1 of the SDK parses any text that is JSON, unless its parameter is a plain `str`.
Text = Annotated[str | None, BeforeValidator(lambda value: None if value is None else as_text(value))]
Report = dict[str, Any]


class GoalTools:
    """One tenant's goals. `fields` are the operator's, and go into every goal that is submitted."""

    def __init__(
        self, client: AsyncClient, fields: Mapping[str, Any], diagnose: Callable[[str], str | None]
    ) -> None:
        self._client, self._fields, self._diagnose = client, fields, diagnose

    async def submit_goal(
        self,
        ctx: Context,
        goal: Annotated[str, Field(description="What to achieve, in plain language.")],
        context: Annotated[
            str | dict[str, Any] | list[Any] | None, Field(description="Facts that it needs.")
        ] = None,
        untrusted_input: Annotated[Text, Field(description="An outsider's text, such as a ticket.")] = None,
        follows: Annotated[Text, Field(description="An earlier goal's id, to continue it.")] = None,
        template: Annotated[Text, Field(description="The name of a saved plan.")] = None,
        params: Annotated[dict[str, Any] | None, Field(description="The template's parameters.")] = None,
        idempotency_key: Annotated[Text, Field(description="The same key gives the same goal.")] = None,
        wait_seconds: WaitSeconds = 0,
    ) -> Report:
        """Start a goal, and return its id. It may have side effects, so never submit one twice."""
        given = {"context": context, "follows": follows, "template": template, "params": params}
        given["untrusted_input"] = untrusted_input
        fields: dict[str, Any] = {name: value for name, value in given.items() if value is not None} | dict(
            self._fields
        )
        handle = await self._client.submit(goal, idempotency_key=idempotency_key, **fields)
        return await self.follow_goal(ctx, handle.id, wait_seconds)

    async def follow_goal(self, ctx: Context, id: str, wait_seconds: WaitSeconds = 30) -> Report:
        """Return a goal's progress, and its answer once it has completed."""
        handle, clock = self._client.handle(id), asyncio.get_running_loop().time
        goal, deadline, told = await handle.get(), clock() + wait_seconds, -1
        while not _is_settled(goal) and (left := deadline - clock()) > 0:
            if (done := sum(step.status == "completed" for step in goal.steps)) > told:
                await ctx.report_progress(told := done, len(goal.steps) or None, goal.status)
            with suppress(TimeoutError):
                await handle.wait(min(left, _PROGRESS_SECONDS))
            goal = await handle.get()
        if wait_seconds and not _is_settled(goal) and (note := await asyncio.to_thread(self._diagnose, id)):
            return reports.report(goal) | {"note": note}
        return reports.report(goal)

    async def read_result(
        self, id: str, step: Text = None, entry: Text = None, offset: Annotated[int, Field(ge=0)] = 0
    ) -> Report:
        """Read a goal's answer, a `step`'s result or an `entry` of `waiting`. Go on from `next_offset`."""
        handle = self._client.handle(id)
        if entry is not None:
            pending = await self._entry(id, entry)
            return reports.page(pending.model_dump(mode="json", exclude_none=True), offset)
        if step is None:
            goal = await handle.get()
            return {"status": goal.status} | reports.page(goal.answer, offset)
        found = await handle.step(step)
        return {"status": found.status} | reports.page(found.result, offset)

    async def list_goals(
        self,
        status: GoalStatus | Literal["attention", "partial"] | None = None,
        limit: Annotated[int, Field(ge=1, le=100)] = 20,
        after: Annotated[Text, Field(description="The `next` of the page before.")] = None,
    ) -> Report:
        """List goals, newest first. The status `attention` gives those that wait for a person."""
        page = await self._client.list(status=status, limit=limit, after=after)
        return {"goals": [reports.summary(goal) for goal in page.goals], "next": page.next}

    async def send_message(self, id: str, text: str) -> Report:
        """Give a running goal more to know or do. To continue an ended one, submit a goal that `follows`."""
        await self._client.handle(id).send(text, by=BY)
        return await self._report(id)

    async def answer_question(self, id: str, entry: str, text: str) -> Report:
        """Answer a goal's question. `entry` is the id of an entry of kind `question` in its `waiting`."""
        await self._check_entry(id, entry, "answer")
        await self._client.handle(id).answer(entry, text, by=BY)
        return await self._report(id)

    async def cancel_goal(self, id: str, reason: Text = None) -> Report:
        """Stop a goal. Of what it has done, only calls of tools that have an undo are undone."""
        await self._client.handle(id).cancel(reason, by=BY)
        return await self._report(id)

    async def approve(self, id: str, entry: str, plan_version: int) -> Report:
        """Let the call or plan of an entry in a goal's `waiting` run. `plan_version` is what you saw."""
        await self._check_entry(id, entry, "approve")
        await self._client.handle(id).approve(entry, by=BY, version=plan_version)
        return await self._report(id)

    async def reject(self, id: str, entry: str, reason: Text = None) -> Report:
        """Refuse the call or plan of an entry in a goal's `waiting`."""
        await self._check_entry(id, entry, "approve")
        await self._client.handle(id).reject(entry, reason, by=BY)
        return await self._report(id)

    async def _entry(self, id: str, entry: str) -> Waiting:
        """Only by its id, or a repeated request would decide the step's next call."""
        waiting = {pending.id: pending for pending in (await self._client.get(id)).waiting}
        if entry not in waiting:
            raise Conflict(f"The goal's `waiting` has no entry {entry[:80]!r}. It may be decided already.")
        return waiting[entry]

    async def _check_entry(self, id: str, entry: str, usual: Verdict) -> None:
        pending = await self._entry(id, entry)
        if not pending.definition.by_agent or pending.choices[0].verdict != usual:
            raise Conflict(f"This tool cannot decide an entry of kind {pending.kind!r}. Tell a person.")
        if pending.role:
            raise Conflict(f"Only a person with the role {pending.role!r} can decide this. Tell one.")

    async def _report(self, id: str) -> Report:
        return reports.report(await self._client.get(id))


def create_server(tools: GoalTools, redact: Redactor, *, allow_approvals: bool = False) -> Any:
    """Return the SDK's server. Without `allow_approvals`, it has no tool that approves or rejects."""
    server = MCPServer("goalq", instructions=INSTRUCTIONS, log_level="WARNING")
    reads: list[Callable[..., Any]] = [tools.follow_goal, tools.read_result, tools.list_goals]
    writes: list[Callable[..., Any]] = [tools.send_message, tools.answer_question, tools.cancel_goal]
    decisions: list[Callable[..., Any]] = [tools.approve, tools.reject] if allow_approvals else []
    for method in (tools.submit_goal, *reads, *writes, *decisions):
        hints = types.ToolAnnotations.model_validate({"readOnlyHint": method in reads})
        server.add_tool(_as_tool(method, redact), annotations=hints, structured_output=False)
    return server


def _as_tool(method: Callable[..., Awaitable[Report]], redact: Redactor) -> Callable[..., Any]:
    """Send a report as compact JSON, and an error with its cause, which the SDK would hide."""

    @functools.wraps(method)
    async def tool(**arguments: Any) -> types.CallToolResult:
        more: dict[str, Any]
        try:
            report = await method(**arguments)
            text, more = dumps(report), {"structuredContent": report}
        except GoalqError as error:
            text, more = redact(str(error)), {"isError": True}
        return types.CallToolResult.model_validate({"content": [{"type": "text", "text": text}], **more})

    return tool


def _is_settled(goal: Goal) -> bool:
    return goal.ended or goal.status == "waiting"
