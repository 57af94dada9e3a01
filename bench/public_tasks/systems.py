"""The systems under test. Each gets the same model, tools, temperature and caps."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from uuid import uuid4

import goalq
from bench.public_tasks.tasks import Recorder, Task, ToolSpec
from goalq import redis_keys
from goalq.client import Client
from goalq.goal import Usage
from goalq.goal.spec import Budgets
from goalq.settings import Settings
from goalq.tools.base import Tool
from goalq.tools.errors import BadArguments
from goalq_api.evaluation.outcomes import outcome_of
from goalq_api.evaluation.reply_cache import GOAL_HEADER
from goalq_api.evaluation.results import Outcome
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


def run(system: str, tasks: Iterable[Task], settings: Settings, caps: Caps) -> Iterator[Outcome]:
    """Run the tasks in turn. An outcome has the calls that reached the tools, whatever the system says."""
    for _, (first, *rest) in groupby(tasks, lambda task: task.tools):
        recorder = Recorder(first, [])
        with _system(system, recorder.tools, settings, caps) as run_task:
            for task in (first, *rest):
                recorder.serve(task, calls := [])
                yield run_task(task).model_copy(update={"calls": calls})


@contextmanager
def _system(
    system: str, tools: list[Tool], settings: Settings, caps: Caps
) -> Iterator[Callable[[Task], Outcome]]:
    if system == "pydantic-ai":
        yield lambda task: _run_pydantic_ai(task, tools, settings, caps)
        return
    # Tasks define different tools under one name, so each set of tools has its own worker.
    queue, tools = redis_keys.private_queue(str(uuid4())), [*tools, *[reply] * (system == "gold")]
    options = {"max_output_tokens": caps.output_tokens, "extra_body": {"temperature": 0}}
    # With a streamed plan, which steps start early would depend on timing.
    settings = settings.model_copy(
        update={
            "tables": {"models": {str(settings.model): options}},
            "stream_plans": False,
            "stream_answers": False,
        }
    )

    def run_task(task: Task) -> Outcome:
        fields = {"tools": [tool.name for tool in tools], "max_model_calls": caps.model_calls}
        fields |= {"plan": task.gold_plan} if system == "gold" else {"strategy": system}
        fields |= {"instructions": task.instructions} if task.instructions and system != "gold" else {}
        fields |= {"max_iterations": caps.model_calls} if caps.model_calls > Budgets().max_iterations else {}
        handle = client.submit(task.goal, **fields, queue=queue)
        return outcome_of(client.store, handle, handle.wait())

    with Client(settings=settings) as client, Worker(settings, tools, queues=[queue], concurrency=8):
        yield run_task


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
