"""A goal of 8 independent look-ups: planned, against one ReAct loop. The prompts are the product's own."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from bench.speed.graphs import Graph
from bench.speed.measures.empty_steps import THREADS
from bench.speed.measures.measure import Measure, Row, medians
from bench.speed.options import Options
from bench.speed.systems import lookup_tools
from bench.speed.systems.goalq_fleet import Goalq
from bench.speed.systems.paced_model import paced
from bench.speed.systems.system import RunFailed
from bench.speed.timing import check
from goalq.testing import Call, Request, ScriptedModel, call

CITIES = ("Lisbon", "Kunming", "Nairobi", "Osaka", "Quito", "Tbilisi", "Perth", "Halifax")
GOAL = f"Which of these cities has the best weather for walking in April: {', '.join(CITIES)}?"
ANSWER = (
    "Lisbon is the best of the eight for walking in April. Its days are mild and its evenings long, "
    "it has little rain by then, and the summer's visitors have not yet come."
)
LATENCIES = {"0.2s": 0.2, "1s": 1.0, "3s": 3.0}
STAGGER_SECONDS = 0.23
WARM_UP = "Have the worker make its first model call."


def _plan(name: str) -> str:
    """In one of the two forms that the planner's prompt shows."""
    steps: list[dict[str, object]] = [
        {"id": letter, "tool": "climate", "args": {"city": city}}
        for letter, city in zip("abcdefgh", CITIES, strict=True)
    ]
    if name != "plan-long":
        steps = [{"id": "a", "tool": "climate", "args": {"city": "${item}"}, "for_each": CITIES}]
    task = "Say which city has the best weather for walking in April."
    last = {"id": "z", "task": task, "depends_on": [step["id"] for step in steps]}
    plan = {"needs": "climate of each city", "then": "compare them", "steps": [*steps, last]}
    return json.dumps(plan, separators=(",", ":"))


def _step(at_once: int, request: Request) -> str | list[Call]:
    """It answers only when its prompt holds every report."""
    if WARM_UP in request.text:
        return "Done."
    missing = [city for city in CITIES if lookup_tools.report(city).strip() not in request.text]
    return [call("climate", city=city) for city in missing[:at_once]] or ANSWER


def lookups(name: str, options: Options) -> Row:
    step = partial(_step, 1 if name == "react" else len(CITIES))
    model = ScriptedModel(planner=lambda r: paced(r, _plan(name)), step=lambda r: paced(r, step(r)))
    strategy = "react" if name.startswith("react") else "auto"
    latencies = [seconds * options.size(1, 0.1) for seconds in LATENCIES.values()] * options.runs(3)
    with model:
        env = model.env | {"GOALQ_STREAM_PLANS": str(name != "unstreamed").lower()}
        threads = THREADS * len(latencies)
        with (
            Goalq(threads, 120, tools=lookup_tools.__name__, env=env) as system,
            ThreadPoolExecutor(threads) as pool,
        ):
            system.completed(system.client.submit(WARM_UP, strategy="react").id)
            # The goals mostly wait, so they share the worker.
            goals = list(pool.map(partial(_goal, system, strategy), range(len(latencies)), latencies))
            system.stamps.catch_up()
            _check_each_looked_up_once(system, [goal.pop("id") for goal in goals])
    rounds = [goals[at : at + len(LATENCIES)] for at in range(0, len(goals), len(LATENCIES))]
    return medians(
        [row[0] | {key: g["seconds"] for key, g in zip(LATENCIES, row, strict=True)} for row in rounds]
    )


def _goal(system: Goalq, strategy: str, place: int, latency: float) -> Row:
    time.sleep(place * STAGGER_SECONDS)
    start = time.monotonic()
    handle = system.client.submit(GOAL, strategy=strategy, tools=["climate"], metadata={"seconds": latency})
    goal = system.completed(handle.id)
    seconds, usage = time.monotonic() - start, goal.usage
    if goal.answer != ANSWER:
        raise RunFailed(f"The answer was {goal.answer!r}.")
    counts = usage.model_dump(include={"model_calls", "prompt_tokens", "completion_tokens"})
    return {
        "id": goal.id,
        "seconds": seconds,
        "tokens": usage.prompt_tokens + usage.completion_tokens,
        **counts,
    }


def _check_each_looked_up_once(system: Goalq, goal_ids: list[str]) -> None:
    wanted = Graph("the look-ups", {city: [] for city in CITIES}, {})
    for goal_id in goal_ids:
        check(wanted, system.stamps.runs[goal_id])


LOOKUPS = Measure(
    "A goal of 8 look-ups, on a scripted model whose latency follows its tokens",
    lookups,
    {
        "plan": "planned and streamed (the default)",
        "unstreamed": "planned, with `GOALQ_STREAM_PLANS=false`",
        "plan-long": "planned and streamed, by a model that writes each look-up as a step",
        "react": "`react`, one call a turn",
        "react-parallel": "`react`, all calls in one turn",
    },
    {key: (f"seconds, look-ups of {seconds:g} s", ".2f") for key, seconds in LATENCIES.items()}
    | {
        "model_calls": ("model calls", ".0f"),
        "prompt_tokens": ("prompt tokens", ",.0f"),
        "completion_tokens": ("completion tokens", ",.0f"),
    },
)
