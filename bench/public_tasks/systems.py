"""The systems under test. Each gets the same model, tools, temperature and caps."""

import time
from dataclasses import dataclass
from uuid import uuid4

import goalq
from bench.public_tasks.tasks import Task, ToolSpec, recording_tools
from goalq import redis_keys
from goalq.client import Client
from goalq.goal import Usage
from goalq.goal.spec import Budgets
from goalq.settings import Settings
from goalq.tools.base import Tool
from goalq.tools.errors import BadArguments
from goalq_api.evaluation.outcomes import outcome_of
from goalq_api.evaluation.reply_cache import GOAL_HEADER
from goalq_api.evaluation.results import Outcome, ToolCall
from goalq_workers.worker import Worker

SYSTEMS = ("auto", "react", "pydantic-ai", "gold")
"""`gold` calls no model: goalq runs a task's gold plan, which tests the tools and the scoring."""


@dataclass(frozen=True)
class Caps:
    model_calls: int
    output_tokens: int
    """For each model call."""


@goalq.tool(effect="read")
def reply(text: str) -> str:
    """Give a gold plan's answer, which a model would write."""
    return text


def run(system: str, task: Task, settings: Settings, caps: Caps) -> Outcome:
    """Run a task. The outcome's calls are those that reached the tools, whatever the system says."""
    calls: list[ToolCall] = []
    tools = recording_tools(task, calls)
    if system == "gold":
        tools.append(reply)
    if system == "pydantic-ai":
        outcome = _run_pydantic_ai(task, tools, settings, caps)
    else:
        outcome = _run_goalq(system, task, tools, settings, caps)
    return outcome.model_copy(update={"calls": calls})


def _run_goalq(system: str, task: Task, tools: list[Tool], settings: Settings, caps: Caps) -> Outcome:
    # Tasks define different tools under one name, so each has its own worker.
    queue = redis_keys.private_queue(str(uuid4()))
    fields = {"goal": task.goal, "tools": [tool.name for tool in tools], "max_model_calls": caps.model_calls}
    fields |= {"plan": task.gold_plan} if system == "gold" else {"strategy": system}
    fields |= {"instructions": task.instructions} if task.instructions and system != "gold" else {}
    fields |= {"max_iterations": caps.model_calls} if caps.model_calls > Budgets().max_iterations else {}
    options = {"max_output_tokens": caps.output_tokens, "extra_body": {"temperature": 0}}
    # With a streamed plan, which steps start early would depend on timing.
    settings = settings.model_copy(
        update={
            "tables": {"models": {str(settings.model): options}},
            "stream_plans": False,
            "stream_answers": False,
        }
    )
    with Client(settings=settings) as client, Worker(settings, tools, queues=[queue], concurrency=8):
        handle = client.submit(**fields, queue=queue)
        return outcome_of(handle, handle.wait())


def _run_pydantic_ai(task: Task, tools: list[Tool], settings: Settings, caps: Caps) -> Outcome:
    from pydantic_ai import Agent, RunUsage, UnexpectedModelBehavior, UsageLimitExceeded, UsageLimits
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    key = settings.api_key.get_secret_value() if settings.api_key else "none"
    outcome, usage = Outcome(goal_id=str(uuid4()), status="completed"), RunUsage()
    agent = Agent(
        OpenAIChatModel(settings.model, provider=OpenAIProvider(base_url=settings.base_url, api_key=key)),
        instructions=task.instructions,
        tools=[_pydantic_ai_tool(spec, tool) for spec, tool in zip(task.tools, tools, strict=True)],
        retries=caps.model_calls,
        model_settings={
            "temperature": 0,
            "timeout": settings.model_timeout_seconds,
            # Its own setting is sent as max_completion_tokens, which Ollama ignores.
            "extra_body": {"max_tokens": caps.output_tokens},
            "extra_headers": {GOAL_HEADER: outcome.goal_id},
        },
    )
    started = time.monotonic()
    try:
        limits = UsageLimits(request_limit=caps.model_calls)
        outcome.answer = agent.run_sync(task.goal, usage_limits=limits, usage=usage).output
    except (UsageLimitExceeded, UnexpectedModelBehavior) as error:
        outcome.status, outcome.error = "failed", str(error)
    outcome.seconds = round(time.monotonic() - started, 1)
    outcome.usage = Usage(
        model_calls=usage.requests, prompt_tokens=usage.input_tokens, completion_tokens=usage.output_tokens
    )
    return outcome


def _pydantic_ai_tool(spec: ToolSpec, tool: Tool):
    """`Tool.from_schema` checks no arguments, so they get the same checks and conversions as in goalq."""
    import pydantic_ai

    def function(**args):
        try:
            return tool.run(tool.typed(args))
        except BadArguments as error:
            raise pydantic_ai.ModelRetry(str(error)) from None

    made = pydantic_ai.Tool.from_schema(function, spec.name, spec.description, spec.parameters)
    made.function_schema.return_schema = spec.output_schema
    made.include_return_schema = spec.output_schema is not None
    return made
