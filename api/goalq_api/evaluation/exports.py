"""An exported goal as a case: a real model runs against its recorded tool results."""

import json
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from goalq.errors import InvalidInput
from goalq.goal import Goal
from goalq.goal.parse import parse_spec
from goalq.goal.spec import GoalSpec
from goalq.serialization.json_codec import dumps
from goalq.settings import Settings
from goalq.store import document
from goalq.store.store import Store
from goalq.testing import memory_redis
from goalq_api.evaluation.outcomes import describe
from goalq_api.evaluation.results import Outcome, ToolCall
from goalq_workers.replay import replay_with
from goalq_workers.replay.recording import Recording, Source, read_export


@dataclass(frozen=True)
class Export:
    """A checked export, whose goal has any fields that the evaluation overrides."""

    document: dict[str, Any]
    spec: GoalSpec
    recorded: Goal

    def recorded_outcome(self) -> dict[str, Any]:
        """The `expect` of a case that gives none."""
        if self.recorded.status != "completed":
            raise InvalidInput(f"The exported goal is {self.recorded.status}, so the case needs an `expect`.")
        return {"answer": self.recorded.answer}

    def run(self, settings: Settings) -> Outcome:
        """Replay it on the settings' model. No tool runs."""
        replay = replay_with(self.document, settings, model=settings.model)
        return describe(replay.goal, [ToolCall(**call.model_dump(exclude={"step"})) for call in replay.calls])


def is_export(value: Any) -> bool:
    """Whether a JSON value says that it is a goal's export."""
    return isinstance(value, dict) and value.get("format") == document.FORMAT


def load_export(source: Source, overrides: Mapping[str, Any]) -> Export:
    """Read an export, and replace some of its goal's fields. Raises InvalidInput."""
    with memory_redis() as url, closing(Store(url)) as store:
        recording = Recording(store, source)
    export, spec = read_export(source), recording.spec
    if overrides:
        given = parse_spec({"goal": spec.goal, **overrides})
        spec = spec.model_copy(update={name: getattr(given, name) for name in overrides})
        stored = export["keys"]["goal"]["value"]
        changed = spec.model_dump(include=set(overrides))
        if "context" in changed:
            stored["context"] = dumps(changed.pop("context"))
        stored["spec"] = dumps(json.loads(stored["spec"]) | changed)
    return Export(export, spec, recording.goal)
