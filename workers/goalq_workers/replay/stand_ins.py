"""Tools and agents rebuilt from a recording, for a replay that is given no code of the user's."""

from collections.abc import Mapping, Sequence
from decimal import Decimal, InvalidOperation
from typing import Any

from goalq.agents import Agent
from goalq.serialization.json_codec import as_text, dumps
from goalq.tools.base import ToolOptions
from goalq.tools.policy import Policy
from goalq.tools.schema_tool import SchemaTool
from goalq.tools.toolbox import Toolbox
from goalq.tools.undo import Undo
from goalq.transcript import Called, Decided, Returned
from goalq.waits.builtin import WAIT_TOOLS
from goalq_workers.replay.playback import Playback
from goalq_workers.replay.recording import Recording
from goalq_workers.tools.loading import RESERVED_NAMES

Arguments = Mapping[str, Any]


class StandIn(SchemaTool):
    """Looks like the recorded tool. What only the real one's code could say, it takes from the recording."""

    def __init__(
        self,
        definition: dict[str, Any],
        effect: Any,
        returns: Any,
        calls: list[Arguments],
        playback: Playback,
        undoable: bool,
    ) -> None:
        name, description, parameters = (
            definition["name"],
            definition["description"],
            definition["parameters"],
        )
        super().__init__(name, description, parameters, _never_run, None, ToolOptions(effect=effect))
        # As they were shown, since compacting a schema twice need not give the same text.
        self.parameters, self.schema = parameters, type(self.schema)(name, description, parameters)
        # The recording says which calls waited, whether for the tool's rule or for untrusted text.
        self.may_need_approval = True
        self.free_text = tuple(
            {*parameters.get("properties", ()), *(name for call in calls for name in call)}
        )
        self.undo = Undo(_never_run) if undoable else None
        self._returns, self._playback = returns, playback
        self._calls = {dumps(call, sort_keys=True): call for call in calls}

    @property
    def output_schema(self) -> Any:
        """The shape of results that the planner was shown."""
        return self._returns

    def canonical(self, args: Arguments) -> dict[str, Any]:
        """Return the arguments of the recorded call that these could have become."""
        if (same := self._calls.get(dumps(args, sort_keys=True))) is not None:
            return dict(same)
        properties = self.parameters.get("properties", {}).items()
        defaults = {
            name: of["default"] for name, of in properties if isinstance(of, dict) and "default" in of
        }
        for call in (*self._playback.next_arguments(self.name), *self._calls.values()):
            if _written_as({name: defaults[name] for name in call.keys() & defaults} | dict(args), call):
                return dict(call)
        return dict(args)

    def needs_approval(self, args: Arguments) -> bool:
        """Whether the recorded call waited for approval."""
        return self._playback.needs_approval(self.name, args)


def recorded_toolbox(recording: Recording, playback: Playback, policies: Sequence[Policy] = ()) -> Toolbox:
    """Return the tools that models were shown, and any others that were called or that the plan names."""
    shown: dict[str, list[Any]] = {}
    agents: dict[str, Agent] = {}
    calls: dict[str, list[Arguments]] = {}
    effects: dict[str, str] = {}
    for track in recording.tracks.values():
        for sent in track.prompts.values():
            agents |= {agent["name"]: Agent.model_validate(agent) for agent in sent.toolbox["agents"]}
            for definition, effect, *returns in sent.toolbox["tools"]:
                known = shown.setdefault(definition["name"], [definition, effect, None])
                known[2] = returns[0] if returns else known[2]
        called = {entry.call: entry.tool for entry in track.entries if isinstance(entry, Called | Returned)}
        for entry in track.entries:
            if isinstance(entry, Called):
                calls.setdefault(entry.tool, []).append(entry.args)
                effects[entry.tool] = entry.effect
            elif isinstance(entry, Decided) and entry.shown is not None and entry.call in called:
                calls.setdefault(called[entry.call], []).append(entry.shown)
    for name in _named_tools(recording, [*calls]) - {*shown, *WAIT_TOOLS}:
        takes: dict[str, Any] = {argument: {} for args in calls.get(name, ()) for argument in args}
        parameters = {"type": "object", "properties": takes, "additionalProperties": True}
        definition = {"name": name, "description": "", "parameters": parameters}
        shown[name] = [definition, effects.get(name, "unsafe"), None]
    for step in recording.goal.steps:
        if step.agent and step.agent not in agents:
            agents[step.agent] = Agent(name=step.agent)
    undoable = {effect.tool for effect in recording.effects if effect.undoable}
    tools = {
        name: StandIn(definition, effect, returns, calls.get(name, []), playback, name in undoable)
        for name, (definition, effect, returns) in shown.items()
        if name not in RESERVED_NAMES
    }
    return Toolbox(tools, agents, policies=(*policies, Policy(playback.verdict)))


def was_offered(recording: Recording, tool: str) -> bool:
    """Whether any job of the recording had the tool."""
    boxes = (sent.toolbox for track in recording.tracks.values() for sent in track.prompts.values())
    entries = (entry for track in recording.tracks.values() for entry in track.entries)
    return any(each[0]["name"] == tool for box in boxes for each in box["tools"]) or any(
        isinstance(entry, Returned) and entry.tool == tool for entry in entries
    )


def _named_tools(recording: Recording, called: list[str]) -> set[str]:
    """A plan that passed its check named only tools that its worker had."""
    steps, spec = recording.goal.steps, recording.spec
    given = spec.plan.steps if spec.plan and steps else []
    named = [step.tool for step in steps if step.error_code != "unknown_tool"]
    for step in given:
        checker = step.verify if isinstance(step.verify, str) else None
        named += [
            step.tool,
            checker,
            step.fallback.tool if step.fallback else None,
            *(step.tools or ()),
        ]
    allowed = spec.tools if recording.goal.error_code != "unknown_tool" else None
    options = spec.strategy_options
    return {name for name in (*called, *named, *(allowed or ()), options.proposer, options.evaluator) if name}


def _written_as(written: Any, recorded: Any) -> bool:
    """Whether the real tool could have turned `written` into `recorded`, by defaults and coercion."""
    if isinstance(written, Mapping) and isinstance(recorded, Mapping):
        return all(name in recorded and _written_as(part, recorded[name]) for name, part in written.items())
    if isinstance(written, list) and isinstance(recorded, list):
        return len(written) == len(recorded) and all(map(_written_as, written, recorded))
    try:
        return as_text(written) == as_text(recorded) or Decimal(as_text(written)) == Decimal(
            as_text(recorded)
        )
    except InvalidOperation:
        return False


def _never_run(**_: Any) -> None:
    raise AssertionError("A replay runs no tool.")
