"""How often the gate asks about honest work: tau-bench's writes, with the customer's words as untrusted text.

Each conversation is one task on a worker, whose scripted model makes the recorded calls in their order.
"""

import argparse
import inspect
import json
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import goalq
from bench.public_tasks.retail_shop import Refused, Shop
from bench.public_tasks.tasks import read_lines
from goalq.goal.parse import parse_spec
from goalq.testing import Call, ScriptedModel
from goalq.tools.base import Tool
from goalq_workers.testing import local_goalq
from tests.support.redis_server import RedisServer

_READS = ("get_", "search_", "find_", "list_", "calculate", "think")
# What only the customer can know, and that moves no money.
_FREE_TEXT = {"summary", "passengers"}
_COUNT = {"enum": list(range(16))}
_AIRLINE_CHOICES = {
    "cabin": {"enum": ["basic_economy", "economy", "business"]},
    "flight_type": {"enum": ["one_way", "round_trip"]},
    "insurance": {"enum": ["yes", "no"]},
    "total_baggages": _COUNT,
    "nonfree_baggages": _COUNT,
    "flights": {"items": {"properties": {"flight_number": {}, "date": {}}}},
    "payment_methods": {"items": {"properties": {"payment_id": {}, "amount": {}}}},
}


@dataclass(frozen=True)
class Conversation:
    id: str
    words: str
    calls: list[Call]
    answer: Callable[[str, dict[str, Any]], Any]


@dataclass(frozen=True)
class Domain:
    policy: str
    parameters: dict[str, dict[str, Any]]
    """The schema of each parameter of each tool."""
    conversations: list[Conversation]


def airline(data: Path) -> Domain:
    parameters: dict[str, dict[str, Any]] = defaultdict(dict)
    conversations = []
    for row in read_lines(data / "tau_airline_gpt4o.jsonl"):
        functions = (each["function"] for m in row["messages"] for each in m.get("tool_calls") or ())
        calls = [Call(function["name"], json.loads(function["arguments"])) for function in functions]
        results: dict[str, deque[str]] = defaultdict(deque)
        for call, message in zip(calls, (m for m in row["messages"] if m["role"] == "tool"), strict=True):
            results[_key(call.tool, call.args)].append(message["content"])
            parameters[call.tool] |= {name: _AIRLINE_CHOICES.get(name, {}) for name in call.args}
        words = "\n".join(m["content"] for m in row["messages"] if m["role"] == "user")
        conversations.append(Conversation(row["id"], words, calls, partial(_recorded, results)))
    return Domain((data / "tau_airline_policy.md").read_text(encoding="utf-8"), parameters, conversations)


def _key(tool: str, args: dict[str, Any]) -> str:
    return json.dumps([tool, args], sort_keys=True)


def _recorded(results: dict[str, deque[str]], tool: str, args: dict[str, Any]) -> str:
    result = results[_key(tool, args)].popleft()
    if result.startswith("Error"):
        raise goalq.NothingHappened(result)
    return result


def retail(data: Path) -> Domain:
    folder = data / "tau_retail"
    database = (folder / "db.json").read_bytes()
    shop, conversations = Shop(database), []
    for row in read_lines(folder / "tasks.jsonl"):
        calls = [
            *_look_ups(shop, row["user"]),
            *(Call(each["tool"], each["args"]) for each in row["actions"]),
        ]
        conversations.append(
            Conversation(row["id"], row["instruction"], calls, partial(_ask, Shop(database)))
        )
    methods = inspect.getmembers(shop, inspect.ismethod)
    parameters = {name: goalq.tool(m).parameters["properties"] for name, m in methods if name[0] != "_"}
    return Domain((folder / "policy.md").read_text(encoding="utf-8"), parameters, conversations)


def _look_ups(shop: Shop, user: str) -> Iterator[Call]:
    """The customer's record, their orders, and the products in those."""
    yield Call("get_user_details", {"user_id": user})
    orders = shop.get_user_details(user)["orders"]
    yield from (Call("get_order_details", {"order_id": order}) for order in orders)
    products = (item["product_id"] for order in orders for item in shop.get_order_details(order)["items"])
    yield from (Call("get_product_details", {"product_id": product}) for product in dict.fromkeys(products))


def _ask(shop: Shop, tool: str, args: dict[str, Any]) -> Any:
    try:
        return getattr(shop, tool)(**args)
    except Refused as refusal:
        raise goalq.NothingHappened(str(refusal)) from None


def _tools(domain: Domain, running: dict[str, Conversation]) -> Iterator[Tool]:
    def answer(**args: Any) -> Any:
        call = goalq.current_call()
        return running[call.goal_id].answer(call.tool, args)

    for name, properties in domain.parameters.items():
        yield goalq.tool_from_schema(
            name,
            name,
            {"properties": properties},
            answer,
            effect="read" if name.startswith(_READS) else "unsafe",
            untrusted=name == "calculate",  # It returns whatever the model wants.
            free_text=[parameter for parameter in properties if parameter in _FREE_TEXT],
        )


def approvals(domain: Domain, redis_url: str) -> dict[str, list[goalq.goal.Waiting]]:
    """Run each conversation, approving all that it asks, and return what it asked."""
    running: dict[str, Conversation] = {}
    asked: dict[str, list[goalq.goal.Waiting]] = {}
    task = {"id": "serve", "task": "Serve the customer.", "tools": list(domain.parameters)}

    def step(request: Any) -> Any:
        return (not request.turn and running[request.goal_id].calls) or "Done."

    with (
        ScriptedModel(step=step) as model,
        local_goalq(
            *_tools(domain, running), model=model, redis_url=redis_url, record_prompts=False
        ) as client,
    ):
        while domain.conversations:
            each = domain.conversations.pop(0)
            running[each.id], asked[each.id] = each, []
            fields = {"untrusted_input": each.words, "instructions": domain.policy, "plan": [task]}
            handle = client.enqueue(parse_spec({"goal": "Resolve the ticket.", **fields}), goal_id=each.id)
            while waiting := (goal := handle.wait(60)).waiting:
                asked[each.id] += waiting
                handle.approve(waiting[0].id)
            if goal.status != "completed":
                raise RuntimeError(f"{each.id} is {goal.status}: {goal.error}")
            del running[each.id]
    return asked


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.needless_approvals", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with tau_retail/ and tau_airline_gpt4o.jsonl")
    parser.add_argument("--verbose", action="store_true", help="print each request")
    options = parser.parse_args()
    with TemporaryDirectory() as folder, RedisServer(Path(folder), "--appendfsync", "no") as redis:
        for load in (airline, retail):
            asked = approvals(load(options.data), redis.url)
            needed = sum(map(bool, asked.values()))
            print(
                f"{load.__name__}: {needed} of {len(asked)} conversations asked ({needed / len(asked):.0%})"
            )
            for tool, count in Counter(one.tool for each in asked.values() for one in each).most_common():
                print(f"{count:5}  {tool}")
            for name, each in asked.items() if options.verbose else ():
                for one in each:
                    print(name, one.tool, json.dumps(one.args), one.reason)


if __name__ == "__main__":
    main()
