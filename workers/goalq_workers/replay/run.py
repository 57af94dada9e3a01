"""Setting a replay up on a store in memory, and judging how it ended."""

import copy
import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any, NoReturn

from goalq.embedded.memory_redis.server import memory_redis
from goalq.errors import SetupError
from goalq.goal import Goal, StepReport
from goalq.model.calls import ModelRequest, Quote
from goalq.model.gateway import Gateway
from goalq.redis_keys import key
from goalq.security.redaction import Redactor
from goalq.settings import Settings
from goalq.store.goals import followers, messages, queries, results
from goalq.store.store import Store
from goalq.store.submit import Envelope, submit
from goalq.tools.toolbox import Item, Toolbox
from goalq_workers.periodic.heartbeat import Heartbeat
from goalq_workers.replay.driver import LEASE_SECONDS, Driver
from goalq_workers.replay.models import Difference, Replay
from goalq_workers.replay.other_model import OtherModel
from goalq_workers.replay.playback import Playback
from goalq_workers.replay.recording import Recording, Source
from goalq_workers.replay.stand_ins import recorded_toolbox, was_offered
from goalq_workers.runtime import Runtime
from goalq_workers.tools.builtin import builtin_tools
from goalq_workers.tools.invoke import Invoker
from goalq_workers.tools.loading import load_toolbox
from goalq_workers.tools.rate_limits import ToolRateLimits

# Nobody is told of a replay, and the time that it takes means nothing. It chooses its own model.
_LEFT_OUT = dict.fromkeys(
    ("model", "webhook", "notify", "deadline_seconds", "approval_seconds", "keep_seconds")
)
_ENDED_FROM_OUTSIDE = ("cancelled", "skipped", "deadline_exceeded")


def replay(export: Source, *items: Item, model: Any = None, prompts: bool = True, **settings: Any) -> Replay:
    """Run an exported goal through today's code, with no model and no tool called, and report what differs.

    Args:
        export: the file that `goalq export` wrote, or what `handle.export()` returned.
        items: today's tools, agents and policies. Without tools, stand-ins are built from the recording.
        model: a model's name or a `ScriptedModel`, to be asked in place of the recorded replies.
        prompts: whether a changed prompt is a difference.
        settings: other settings, such as `base_url` and `api_key`. The environment is not read.
    """
    if model is not None and not isinstance(model, str):
        settings = {"api_key": model.env["OPENAI_API_KEY"], "base_url": model.url} | settings
        model = model.name
    return replay_with(export, Settings(**settings), items, model=model, prompts=prompts)


def replay_with(
    export: Source,
    settings: Settings,
    items: Sequence[Item] = (),
    *,
    model: str | None = None,
    prompts: bool = True,
) -> Replay:
    """`replay`, for settings that are loaded already. Their Redis and their archive are not used."""
    with ExitStack() as resources:
        store = Store(resources.enter_context(memory_redis()))
        resources.callback(store.close)
        recording = Recording(store, export)
        settings = _for_replay(settings, recording, model)
        playback = OtherModel(recording, model) if model else Playback(recording, compares_prompts=prompts)
        if items or settings.tools:
            toolbox = resources.enter_context(load_toolbox(settings, items))
            if toolbox.policies and toolbox.tools.keys() <= {tool.name for tool in builtin_tools(settings)}:
                toolbox = recorded_toolbox(recording, playback, toolbox.policies)
        else:
            toolbox = recorded_toolbox(recording, playback)
        gateway = Gateway(settings, store.redis) if model else _NoGateway(settings, recording)
        resources.callback(gateway.close)
        if missing := gateway.missing():
            raise SetupError(missing)
        driver = Driver(store, recording, playback, waits=model is not None)
        runtime = Runtime(
            settings=settings,
            store=store,
            toolbox=_unlimited(toolbox),
            gateway=gateway,
            invoker=_NoInvoker(Toolbox()),
            pacing=ToolRateLimits(store.redis, LEASE_SECONDS),
            publisher=driver,
            heartbeat=Heartbeat(store.url, LEASE_SECONDS),
            redact=Redactor(settings),
            tracing=playback,
        )
        goal_id = _submit(store, recording, driver)
        for message in recording.goal.messages if model else ():
            messages.send(store, goal_id, message.text, message.by, None, untrusted=message.untrusted)
        driver.run(runtime, goal_id)
        goal, recorded = queries.goal(store, goal_id), recording.goal
    steps = () if model else _changed_steps(recorded, goal)
    differences = [*playback.differences, *steps, *playback.left_over(), *_changed_end(recorded, goal)]
    return Replay(goal=goal, recorded=recorded, calls=playback.calls, differences=differences)


class _NoGateway(Gateway):
    """Has the recording's prices, and reaches no endpoint."""

    def __init__(self, settings: Settings, recording: Recording) -> None:
        super().__init__(settings)
        self._usage = recording.goal.usage

    def missing(self) -> None:
        return None

    def quote(self, request: ModelRequest) -> Quote:
        return Quote(0, 0, 0, self._usage.currency)

    def complete(self, request: ModelRequest) -> NoReturn:
        raise AssertionError("A replay calls no model.")


class _NoInvoker(Invoker):
    def invoke(self, *_: Any, **__: Any) -> NoReturn:
        raise AssertionError("A replay runs no tool.")


def _for_replay(settings: Settings, recording: Recording, model: str | None) -> Settings:
    own: dict[str, Any] = {
        "lease_seconds": LEASE_SECONDS,
        "missing_tool_seconds": 0,
        "archive_url": None,
        "redis_url": None,
    }
    own |= {"record_prompts": False, "approval_seconds": None, "embedding_model": None}
    own |= {"model": model or "recorded", "planner_model": None, "fallback_model": None}
    notes = (track.attempt.notes for track in recording.tracks.values())
    own["experience"] = any("experience" in names for names in notes)
    own["stream_plans"] = model is None and recording.timeline.plan_parts > 1
    own["stream_answers"] = False
    own["match_templates"] = False  # A recorded match is a note, and the templates may have changed since.
    own["check_answers"] = True  # A task then writes the answer only where the recorded one did.
    own["ask_user"] = was_offered(recording, "ask_user")
    return settings.model_copy(update=own)


def _unlimited(toolbox: Toolbox) -> Toolbox:
    """No call is made, so none need wait for its tool's rate limit."""
    tools = dict(toolbox.tools)
    for name, tool in toolbox.tools.items():
        if tool.max_concurrency or tool.calls_per_minute:
            tools[name] = copy.copy(tool)
            tools[name].max_concurrency = tools[name].calls_per_minute = None
    return Toolbox(tools, toolbox.agents, policies=toolbox.policies)


def _submit(store: Store, recording: Recording, driver: Driver) -> str:
    record = recording.record
    content = {
        file.name: results.artifact(store, record.id, file.name)[1] for file in recording.goal.artifacts
    }
    files = [file.model_copy(update={"data": content[file.name]}) for file in recording.spec.files]
    spec = recording.spec.model_copy(update={**_LEFT_OUT, "files": files})
    lost = bool(spec.follows and not followers.exists(store, spec.follows))
    spec.follows = None if lost else spec.follows
    envelope = Envelope(Settings(keep_seconds=LEASE_SECONDS), record.tenant, f"replay-of-{record.id}"[:255])
    goal_id, windows = submit(store, spec, envelope)
    if lost or record.start_erased:
        state = json.loads(store.redis.hget(key("goal", goal_id), "state") or "")
        store.redis.hset(key("goal", goal_id), "state", json.dumps(state | {"start_erased": True}))
    # No tool runs, and prompts show the images that tools saved.
    for about in recording.goal.artifacts:
        store.redis.hset(key("artifacts", goal_id), about.name, about.model_dump_json())
        store.redis.hset(key("files", goal_id), about.name, content[about.name])
    driver.publish(windows)
    return goal_id


def _changed_steps(recorded: Goal, replayed: Goal) -> Iterator[Difference]:
    now = {step.id: _outcome(step) for step in replayed.steps}
    for step in recorded.steps:
        if (step.status in ("completed", "failed") or step.skipped_by) and _outcome(step) != now.get(step.id):
            ends = {"recorded": _outcome(step), "replayed": now.get(step.id)}
            yield Difference(kind="step", step=step.id, message="ends differently.", **ends)


def _changed_end(recorded: Goal, replayed: Goal) -> Iterator[Difference]:
    # A replay spends nothing, so it only stops where a cap on cost, or that of a batch, ended the goal.
    out_of_budget = recorded.error_code == "budget_exhausted" and not replayed.ended
    if recorded.ended and recorded.error_code not in _ENDED_FROM_OUTSIDE and not out_of_budget:
        before, now = _outcome(recorded), _outcome(replayed)
        if before != now:
            yield Difference(
                kind="goal", step=None, message="ends differently.", recorded=before, replayed=now
            )


def _outcome(ended: Goal | StepReport) -> dict[str, Any]:
    """An error's wording may change with goalq's version, so only its code counts."""
    fields = ended.model_dump(include={"status", "error_code", "result", "answer"})
    return {name: value for name, value in fields.items() if value is not None}
