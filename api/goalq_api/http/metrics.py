"""Prometheus metrics. They come from the store, so one API process reports for every worker."""

from collections.abc import Iterator, Mapping

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from goalq.goal.spec import DEFAULT_TENANT
from goalq.settings import DEFAULT_QUEUE
from goalq.store.archive import status as archive
from goalq.store.goals.listing import ATTENTION
from goalq.store.monitoring import counters, queue_depths
from goalq_api.http.dependencies import Service
from goalq_api.http.options import ANY

# The metric's name: the store's counter, and what it counts.
_PLAIN = {
    "goals_submitted": ("goals:submitted", "Goals accepted."),
    "goals_partial": ("goals:partial", "Completed goals that were partial."),
    "model_calls": ("model_calls", "Replies from models."),
    "goals_archived": ("goals_archived", "Goals moved to the archive."),
    "replans": ("replans", "Patches made by the replanner."),
    "lease_recoveries": ("lease_recoveries", "Jobs taken back from a silent worker."),
    "offers_repeated": ("offers_repeated", "Messages that were lost and sent again."),
}
# The same, with a label and its values. The store's counters are named `counter:value`.
_LABELLED = {
    "goals_ended": ("goals", "Goals that ended.", "status", ("completed", "failed", "cancelled")),
    "steps": ("steps", "Steps that ended.", "status", ("completed", "failed")),
    "tokens": (
        "tokens",
        "Tokens. The cached are among the prompt's.",
        "kind",
        ("prompt", "completion", "cached"),
    ),
}
# The same, with labels whose values are whatever has been counted.
_OPEN_LABELS = {
    "cost": ("cost", "The cost of calls whose price is known.", ["currency"]),
    "goal_causes": ("causes", "Goals that failed or were partial, by cause.", ["outcome", "cause"]),
    "tool_errors": ("tool_errors", "Tool calls that ended in an error.", ["tool"]),
}


class Metrics:
    """A Prometheus collector that reads the store at each scrape."""

    def __init__(self, service: Service) -> None:
        self._service, self._store = service, service.client.store

    def collect(self) -> Iterator[Metric]:
        """Yield every metric."""
        yield from self._queues()
        yield from self._goals()
        yield from self._archive()
        yield from _counters(counters.counters(self._store))
        streams = len(self._service.streams)
        yield GaugeMetricFamily(
            "goalq_http_streams", "Event streams and long polls on this process.", streams
        )

    def _queues(self) -> Iterator[Metric]:
        labels = ["queue"]
        depth = GaugeMetricFamily("goalq_queue_depth", "Ready jobs that wait for a thread.", labels=labels)
        age = GaugeMetricFamily("goalq_queue_age_seconds", "The longest wait among them.", labels=labels)
        messages = GaugeMetricFamily("goalq_queue_messages", "Messages in the broker.", labels=labels)
        always = [name for name in self._service.options.queues or () if name != ANY] or [DEFAULT_QUEUE]
        for name, queue in sorted(queue_depths.measure(self._store, always).items()):
            depth.add_metric([name], queue.depth)
            age.add_metric([name], queue.age_seconds)
            messages.add_metric([name], queue.messages)
        yield from (depth, age, messages)

    def _archive(self) -> Iterator[Metric]:
        found = archive.read(self._store)
        yield GaugeMetricFamily(
            "goalq_ended_goals", "Ended goals that are still in Redis.", found.ended_goals
        )
        if found.url or found.error:
            yield GaugeMetricFamily(
                "goalq_archive_up", "0 while a worker cannot use the archive.", not found.error
            )

    def _goals(self) -> Iterator[Metric]:
        counts = counters.open_goals(self._store, {DEFAULT_TENANT, *self._service.keys.tenants})
        attention = counts.pop(ATTENTION)
        goals = GaugeMetricFamily("goalq_open_goals", "Goals that have not ended.", labels=["status"])
        for status, count in counts.items():
            goals.add_metric([status], count)
        yield goals
        yield GaugeMetricFamily("goalq_goals_needing_attention", "Goals with a wait for a person.", attention)


def _counters(counted: Mapping[str, float]) -> Iterator[Metric]:
    for name, (counter, meaning) in _PLAIN.items():
        yield CounterMetricFamily(f"goalq_{name}", meaning, counted.get(counter, 0))
    for name, (counter, meaning, label, values) in _LABELLED.items():
        family = CounterMetricFamily(f"goalq_{name}", meaning, labels=[label])
        for value in values:
            family.add_metric([value], counted.get(f"{counter}:{value}", 0))
        yield family
    for name, (prefix, meaning, labels) in _OPEN_LABELS.items():
        family = CounterMetricFamily(f"goalq_{name}", meaning, labels=labels)
        for counter in sorted(counted):
            kind, *parts = counter.split(":", len(labels))
            if kind == prefix:
                family.add_metric(parts, counted[counter])
        yield family
