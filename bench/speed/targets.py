"""The targets, and whether the figures meet them."""

import operator
from typing import NamedTuple

from bench.speed.results import Results

_TESTS = {"at most": operator.le, "at least": operator.ge, "under": operator.lt}


class Target(NamedTuple):
    """A figure, or the ratio of two, against a bound. A figure is named `measure row column`."""

    subject: str
    figure: str
    over: str | None
    relation: str
    bound: float

    def judge(self, results: Results) -> tuple[float | None, str]:
        value, quick = 1.0, False
        for path, power in [(self.figure, 1), *([(self.over, -1)] if self.over else [])]:
            measure, name, column = path.split()
            row = results.get(measure, {}).get(name, {})
            if column not in row:
                return None, "not measured"
            value, quick = value * row[column] ** power, quick or row["quick"]
        if quick:
            return value, "not judged: a quick run"
        return value, "met" if _TESTS[self.relation](value, self.bound) else "**missed**"


def _over(subject: str, measure: str, column: str, peer: str, relation: str, bound: float) -> Target:
    return Target(subject, f"{measure} goalq {column}", f"{measure} {peer} {column}", relation, bound)


TARGETS = [
    Target("AsyncHow: median", "asynchow goalq median", None, "at most", 1.005),
    Target("AsyncHow: worst", "asynchow goalq worst", None, "at most", 1.02),
    Target("WfInstances: median", "wfinstances goalq median", None, "at most", 1.01),
    Target("WfInstances: worst", "wfinstances goalq worst", None, "at most", 1.035),
    *(
        _over(f"WfInstances: {figure} over Temporal's", "wfinstances", figure, "temporal", "under", 1)
        for figure in ("median", "mean", "worst")
    ),
    _over("WfInstances: mean over DBOS queues'", "wfinstances", "mean", "dbos-queues", "under", 1),
    _over("Fan-out: time over Temporal's", "fan-out", "ms", "temporal", "at most", 1),
    _over("Chain: time over bare Celery's", "chain", "ms", "celery", "at most", 1.5),
    _over("Chain: time over Temporal's", "chain", "ms", "temporal", "at most", 0.2),
    _over("Throughput over bare Celery's", "throughput", "per_second", "celery", "at least", 1),
    _over("Throughput over Temporal's", "throughput", "per_second", "temporal", "at least", 3.5),
    _over("Redis CPU a step over bare Celery's", "throughput", "server_cpu_ms", "celery", "at most", 3.5),
    Target(
        "Steps a second: 4 workers over 1", "scaling 4 per_second", "scaling 1 per_second", "at least", 3.8
    ),
    Target("MB with 500 steps waiting", "memory waiting mb", None, "under", 250),
    Target("Time a step: 5,000 steps over 500", "plan-size 5000 ms", "plan-size 500 ms", "at most", 1.3),
    Target(
        "Redis memory a step: 5,000 steps over 500",
        "plan-size 5000 bytes",
        "plan-size 500 bytes",
        "at most",
        1.3,
    ),
    Target("Time a step: 100,000 goals over 1,000", "stored 100000 ms", "stored 1000 ms", "at most", 1.3),
    Target(
        "Redis memory a step: 100,000 goals over 1,000",
        "stored 100000 bytes",
        "stored 1000 bytes",
        "at most",
        1.3,
    ),
    Target("Seconds for `import goalq`", "start-up import seconds", None, "at most", 0.3),
    Target("Seconds for `goalq --help`", "start-up help seconds", None, "at most", 0.4),
    Target("Seconds for `goalq run`, one tool step", "start-up tool seconds", None, "at most", 2.5),
    Target("Seconds for `goalq run`, one task step", "start-up task seconds", None, "at most", 2.5),
    Target(
        "8 look-ups of 1 s: times faster than `react`", "lookups react 1s", "lookups plan 1s", "at least", 4
    ),
]
