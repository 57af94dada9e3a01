"""What recording prompts adds to a task step, on the scripted model, which answers at once.

    python -m bench.history.prompts

Runs with and without recording take turns. Each step has ten tools and a context of 2,000 characters.
"""

import argparse
import json
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import goalq
from goalq.redis_keys import key
from goalq.testing import ScriptedModel, call
from goalq_workers.testing import local_goalq
from tests.support.redis_server import RedisServer

CONTEXT = "".join(f"Rule {number}: refund an order of this kind.\n" for number in range(60))[:2000]


def look_up(order: int, with_items: bool = False) -> dict:
    """Look an order up by its number."""
    return {"order": order, "state": "shipped", "paid": 19.9}


TOOLS = [goalq.tool(look_up, name=f"look_up_{number}", effect="read") for number in range(10)]


def run_steps(client, steps, turns):
    """Run steps one after another. Returns the goal, and the mean milliseconds of a step."""
    plan = [
        {"id": f"s{n}", "task": f"Take {turns} turns", "depends_on": [f"s{n - 1}"][:n]} for n in range(steps)
    ]
    goal = client.submit("Check orders", plan=plan, context=CONTEXT, max_iterations=turns).wait(300)
    assert goal.status == "completed", goal.error
    return goal, sum((s.finished_at - s.started_at).total_seconds() for s in goal.steps) * 1000 / steps


def reply(request):
    done = f"Take {request.turn + 1} turns" in request.text
    return "done" if done else call("look_up_0", order=request.turn)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--steps", type=int, default=50)
    args = parser.parse_args()
    times = {(record, turns): [] for record in (False, True) for turns in (1, 3, 40)}
    with TemporaryDirectory() as folder, RedisServer(Path(folder)) as redis, ScriptedModel(reply) as model:
        for record in (False, True) * args.rounds:
            with local_goalq(*TOOLS, model=model, redis_url=redis.url, record_prompts=record) as client:
                run_steps(client, 2, 3)
                for turns in (1, 3, 40):
                    goal, milliseconds = run_steps(client, args.steps if turns < 40 else 1, turns)
                    times[record, turns].append(milliseconds)
                recorded = client.handle(goal.id).prompts("s0")
                assert len(recorded) == (40 if record else 0)
            model.requests.clear()
        stored = sum(
            len(name) + len(value) for name, value in redis.client.hgetall(key("prompts", goal.id)).items()
        )
    last = len(json.dumps([recorded[-1].messages, recorded[-1].tools], separators=(",", ":")))
    print(f"A 40-turn step stores {stored:,} bytes, {stored / last:.2f} times its last prompt (target: 1.5)")
    for turns in (1, 3, 40):
        off, on = (median(times[record, turns]) for record in (False, True))
        print(f"{turns:2} turns: {off:.2f} ms without, {on:.2f} ms with, {on / off - 1:+.1%} (target: +10%)")


if __name__ == "__main__":
    main()
