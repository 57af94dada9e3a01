"""Replays recorded conversations as chains of goals, and counts the ids that reach the prompts.

    python -m bench.conversations tau_airline_gpt4o.jsonl

Each line has `messages` in the Chat Completions form. Each message of the user becomes a goal that follows
the one before. A scripted model makes the recorded calls, and the tools give the recorded results.
Exits with 1 if a call uses an id that the conversation gave earlier and that its prompt lacks.
"""

import argparse
import json
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import goalq
from goalq.testing import Request, ScriptedModel, call
from goalq_workers.testing import local_goalq
from tests.support.redis_server import RedisServer

PLAN = {"steps": [{"id": "reply", "task": "Help the customer"}]}


@dataclass
class RecordedCall:
    tool: str
    args: dict[str, Any]
    result: str
    known: set[str]
    """The ids in its arguments that the conversation gave earlier."""
    known_at_start: set[str]
    """Those that it gave before this goal's first call, which the planner can know too."""


@dataclass
class Exchange:
    """A message of the user, and all that the assistant did until the next."""

    request: str
    calls: list[RecordedCall] = field(default_factory=list)
    answer: str = "(The recording ends here.)"


def ids_in(value: Any, name: str = "") -> Iterator[str]:
    """Yield the arguments, at any depth, whose names end in `_id` or `_number`."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from ids_in(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from ids_in(item, name)
    elif isinstance(value, str) and value and name.endswith(("_id", "_number")):
        yield value


def exchanges(messages: list[dict[str, Any]]) -> list[Exchange]:
    found: list[Exchange] = []
    said = at_start = ""
    for index, message in enumerate(messages):
        if message["role"] == "user":
            found.append(Exchange(message["content"]))
            at_start = f"{said}\n{message['content']}"
        for offset, made in enumerate(message.get("tool_calls") or (), 1):
            args = json.loads(made["function"]["arguments"])
            known = [{id for id in ids_in(args) if id in text} for text in (said, at_start)]
            result = messages[index + offset]["content"]
            found[-1].calls.append(RecordedCall(made["function"]["name"], args, result, *known))
        if message["role"] == "assistant" and not message.get("tool_calls"):
            found[-1].answer = message["content"]
        said += f"\n{message.get('content') or ''}"
    return found


class Replay:
    """The model and the tools, for one goal at a time."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.longest = 0
        self._exchange, self._turn = Exchange(""), 0

    def run(self, client: goalq.Client, name: str, conversation: list[Exchange]) -> None:
        follows = None
        for self._exchange in conversation:
            goal = client.submit(self._exchange.request, follows=follows, max_iterations=100).wait(300)
            if goal.status != "completed":
                sys.exit(f"A goal of {name} is {goal.status}: {goal.error}")
            follows = goal.id
            self.counts["goals"] += 1

    def planner(self, request: Request) -> Any:
        self._count("planner", {id for made in self._exchange.calls for id in made.known_at_start}, request)
        return PLAN

    def step(self, request: Request) -> Any:
        self._turn = request.turn
        if request.turn == len(self._exchange.calls):
            return self._exchange.answer
        made = self._exchange.calls[request.turn]
        self._count("step", made.known, request)
        return call(made.tool, **made.args)

    def result(self, /, **_: Any) -> str:
        return self._exchange.calls[self._turn].result

    def _count(self, role: str, ids: set[str], request: Request) -> None:
        self.counts[role] += len(ids)
        self.counts[f"{role} shown"] += sum(id in request.text for id in ids)
        self.longest = max(self.longest, len(request.text))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--limit", type=int, help="replay only the first conversations")
    options = parser.parse_args()
    records = [json.loads(line) for line in options.data.read_text("utf-8").splitlines()[: options.limit]]
    conversations = {record["id"]: exchanges(record["messages"]) for record in records}
    names = {made.tool for found in conversations.values() for one in found for made in one.calls}
    replay = Replay()
    # As reads, so that no id reaches a prompt only through the list of side effects.
    tools = [goalq.tool_from_schema(name, name, {}, replay.result, effect="read") for name in sorted(names)]
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer(Path(folder) / "redis") as redis,
        ScriptedModel(planner=replay.planner, step=replay.step) as model,
        local_goalq(*tools, model=model, redis_url=redis.url) as client,
    ):
        for name, conversation in conversations.items():
            replay.run(client, name, conversation)
    counts = replay.counts
    print(f"{len(conversations)} conversations, {counts['goals']} goals")
    print(f"Ids in the prompt of the call that uses them: {counts['step shown']} of {counts['step']}")
    print(f"Ids in the planner's prompt: {counts['planner shown']} of {counts['planner']}")
    print(f"Longest prompt: {replay.longest:,} characters")
    return int(any(counts[f"{role} shown"] < counts[role] for role in ("step", "planner")))


if __name__ == "__main__":
    sys.exit(main())
