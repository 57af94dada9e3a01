"""A goal that sleeps, waits for signals, branches on how a race ended, and calls a Celery task."""

from collections.abc import Iterator
from uuid import uuid4

from bench.chaos.goals import Errand, Step, step
from goalq.goal import Goal

KIND = "waits"
TIMEOUT_SECONDS = 1.5
# The steps that wait for a signal. Those of RACES are sent about when they time out, and NEVER's is not sent.
EARLY, SURE, NEVER, RACES = "early", "sure", "never", ("close", "loose")


def payload_for(goal_id: str, step: str) -> str:
    """The first payload that is sent for this step."""
    return f"{step} of {goal_id}"


def outcomes(goal: Goal) -> Iterator[str]:
    """Name what happened in such a goal, for the run's counts."""
    for report in goal.steps:
        if report.id in RACES:
            yield "race won" if report.status == "completed" else "race lost"
        if report.status == "completed" and report.tool in ("sleep", "wait_for", "dispatch"):
            yield report.tool
        elif report.skipped_by:
            yield "skipped"


def waiting_errand() -> Errand:
    """Its signals are named after its `metadata`, since it has no id yet."""
    prefix = uuid4().hex

    def waits(name: str, *after: str, **args: float) -> Step:
        signal = {"signal": f"{prefix}:{name}", **args}
        return {**step(name, "wait_for", *after), "args": signal, "optional": bool(args)}

    steps = [
        {**step("nap", "sleep"), "args": {"seconds": 0.5}},
        waits(EARLY),
        waits(SURE, "nap"),
        step("export", "export", EARLY),
        step("dispatch", "dispatch", "export"),
        step("report", "send", SURE, "dispatch"),
    ]
    for name in (NEVER, *RACES):
        steps += [
            waits(name, timeout_seconds=TIMEOUT_SECONDS),
            {**step(f"{name}-came", "send"), "when": f"${{{name}}} != null"},
            {**step(f"{name}-missed", "send"), "when": f"${{{name}}} == null"},
        ]
    last = {"id": "last", "tool": "calculator", "args": {"expression": "6 * 7"}}
    last["soft_depends_on"] = [each["id"] for each in steps]
    fields = {
        "goal": "An errand that waits",
        "plan": {"steps": [*steps, last]},
        "metadata": {"signals": prefix},
    }
    effects = frozenset({"export", "dispatch", "report", f"{NEVER}-missed"})
    return Errand(KIND, fields, lambda _: "No model is needed.", 42, 0, effects)
