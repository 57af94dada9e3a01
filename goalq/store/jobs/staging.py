"""Sends a change to a plan. Many new steps go ahead of it in slices, under keys that nobody reads yet."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from goalq import limits
from goalq.redis_keys import key
from goalq.serialization.json_codec import dumps
from goalq.store.jobs.plan_changes import PlanChange, raise_if_refused
from goalq.store.records import GoalRecord, step_of
from goalq.store.store import Reply, Store

SLICE = 128
# If the plan changes so often while the slices are sent, one script takes all the steps.
TRIES = 3
_SOFTNESS: dict[str, dict[str, Any]] = {"needs": {}, "soft_needs": {"soft": True}, "joins": {"soft": "join"}}


def send_change(
    store: Store, run: Callable[..., Reply], change: PlanChange, options: dict[str, Any]
) -> Reply:
    """Apply the change with `run`, which sends one script. Raises if the store refuses it."""
    args, definitions = change.arguments() | options, change.definitions()
    for _ in range(TRIES if len(definitions) > SLICE else 0):
        reply = _send_staged(store, run, args, definitions)
        if reply is None or reply.refused == "unsettled":
            break
        if reply.refused != "unstaged":
            raise_if_refused(reply)
            return reply
    reply = run("patch", args, *definitions)
    raise_if_refused(reply)
    return reply


def _send_staged(
    store: Store, run: Callable[..., Reply], args: dict[str, Any], definitions: list[str]
) -> Reply | None:
    """Stage the new steps, and send the rest. None if that does not suit this change."""
    state, names = store.snapshot(
        lambda redis: redis.hget(key("goal", args["goal"]), "state").hkeys(key("steps", args["goal"]))
    )
    if state is None:
        return None
    goal, old = GoalRecord.model_validate_json(state), {name.decode() for name in names}
    steps = [dict(step) for step in args["steps"]]
    new = [at for at, step in enumerate(steps) if step["job"] not in old]
    rest = [at for at, step in enumerate(steps) if step["job"] in old]
    edges = _take_edges([steps[position - 1] for position in args["longest_first"]], old, goal.version + 1)
    settled = {name for at in new for kind in _SOFTNESS for name in steps[at].pop(kind)}
    rewritten = {*args["remove"], *(steps[at]["job"] for at in rest)}
    is_draft = args["cause"] == "plan" and (goal.version or args.get("draft"))
    if is_draft or settled & rewritten or not SLICE < len(new) <= limits.STEPS - goal.steps:
        return None

    shared = {name: args.get(name) for name in ("goal", "request", "cause", "repairs", "hold")}
    staged = shared["staged"] = {"version": goal.version, "steps": goal.steps}
    for start in range(0, len(new), SLICE):
        part = new[start : start + SLICE]
        data = [text for at in part for text in (definitions[at], edges.get(steps[at]["job"], ""))]
        reply = run("stage", shared | {"steps": [steps[at] for at in part], "before": start}, *data)
        if reply.refused:
            return reply
    places = {at + 1: place + 1 for place, at in enumerate(rest)}
    last = {
        "steps": [steps[at] for at in rest],
        "longest_first": [places[position] for position in args["longest_first"] if position in places],
        "staged": staged | {"added": [step_of(steps[at]["job"]) for at in new], "settled": sorted(settled)},
    }
    return run("patch", args | last, *(definitions[at] for at in rest))


def _take_edges(longest_first: list[dict[str, Any]], old: set[str], revision: int) -> dict[str, str]:
    """Turn the steps' needs of new steps into counts, and return each new step's edges as JSON."""
    edges = defaultdict(list)
    for rank, step in enumerate(longest_first):
        step |= {"rank": rank, "unmet": 0}
        for kind, softness in _SOFTNESS.items():
            needs = step.get(kind) or []
            step[kind] = [name for name in needs if name in old]
            for name in (name for name in needs if name not in old):
                edges[name].append({"to": step["job"], "revision": revision, **softness})
                step["unmet"] += 1
    return {name: dumps(each) for name, each in edges.items()}
