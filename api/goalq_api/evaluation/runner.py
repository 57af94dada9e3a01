"""Running the cases that have no saved result, a few at a time."""

import hashlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from uuid import NAMESPACE_URL, uuid4, uuid5

from goalq import redis_keys
from goalq.client import Client
from goalq.client.handle import Handle
from goalq.errors import SetupError
from goalq.security.redaction import Redactor
from goalq.serialization.json_codec import dumps
from goalq.settings import Settings
from goalq.tools.toolbox import Toolbox
from goalq_api.evaluation.cases import Case
from goalq_api.evaluation.conversation import render
from goalq_api.evaluation.outcomes import outcome_of, stuck_on_signal
from goalq_api.evaluation.reply_cache import ReplyCache
from goalq_api.evaluation.results import Outcome, Result, ResultFolder, write_atomically

_POLL_SECONDS = 0.1
_MODEL_SETTINGS = {"model", "planner_model", "fallback_model", "base_url", "tool_mode", "tables"}


def queue_id(folder: ResultFolder) -> str:
    """The id of an evaluation's private queue. It follows from the folder, so a later run finds it."""
    return str(uuid5(NAMESPACE_URL, folder.path.resolve().as_uri()))


def describe_setup(settings: Settings, toolbox: Toolbox) -> str:
    """Describe the models and tools, for a result's fingerprint."""
    tools = [[t.name, t.description, t.parameters, t.output_schema] for t in toolbox.tools.values()]
    return settings.model_dump_json(include=_MODEL_SETTINGS) + dumps(tools)


@dataclass
class Runner:
    """Runs cases on the private worker of `queue_id(folder)`, and saves their results in `folder`."""

    client: Client
    folder: ResultFolder
    setup: str
    settings: Settings
    """The worker's, which reach the model through `caches`."""
    caches: Sequence[ReplyCache] = ()
    reused_replies: int = field(default=0, init=False)

    def saved(self, case: Case) -> Result | None:
        """The case's saved result if its goal, models and tools are unchanged.

        It is scored again if the case's expectation has changed.
        """
        result = self.folder.get(case.id)
        if result is None or result.fingerprint != self._fingerprint(case):
            return None
        return result if result.expected == _expected(case) else self._save(case, result)

    def run(self, cases: Sequence[Case], jobs: int, stopping: Callable[[], bool]) -> Iterator[Result]:
        """Yield each result as its goal ends, until all have or `stopping()` is true."""
        yield from self._run_on_worker([case for case in cases if not case.export], jobs, stopping)
        for case in cases:
            if case.export and not stopping():
                yield self._finish(case, partial(case.export.run, self.settings))

    def _run_on_worker(
        self, cases: Sequence[Case], jobs: int, stopping: Callable[[], bool]
    ) -> Iterator[Result]:
        waiting = deque(cases)
        running: deque[tuple[Case, Handle]] = deque()
        while (waiting or running) and not stopping():
            while waiting and len(running) < jobs:
                running.append((waiting[0], self._start(waiting.popleft())))
            case, handle = running.popleft()
            try:
                goal = stuck_on_signal(self.client.store, handle) or handle.wait(_POLL_SECONDS)
            except TimeoutError:
                running.append((case, handle))
                continue
            result = self._finish(case, partial(outcome_of, self.client.store, handle, goal))
            self.folder.file(case.id, ".running").unlink(missing_ok=True)
            yield result

    def _start(self, case: Case) -> Handle:
        """Submit the case's goal, or go on with the one that an interrupted run left."""
        marker = self.folder.file(case.id, ".running")
        if not (resumed := marker.exists()):
            write_atomically(marker, uuid4().hex)
        key = f"eval:{marker.read_text(encoding='utf-8')}:{self._fingerprint(case)}"
        spec = case.spec.model_copy(update={"queue": redis_keys.private_queue(queue_id(self.folder))})
        handle = self.client.enqueue(spec, idempotency_key=key)
        if resumed and handle.get().status == "cancelled":  # By `outcome_of`, when the endpoint refused.
            handle.retry()
        return handle

    def _finish(self, case: Case, get_outcome: Callable[[], Outcome]) -> Result:
        try:
            outcome = get_outcome()
        except SetupError as error:
            message = str(error)
            for cache in self.caches:
                message = cache.with_upstream_named(message)
            raise SetupError(message) from None
        exchanges = [exchange for cache in self.caches for exchange in cache.take_exchanges(outcome.goal_id)]
        self.reused_replies += sum(exchange.reused for exchange in exchanges)
        return self._save(case, outcome, Redactor(self.client.settings)(render(exchanges)))

    def _save(self, case: Case, outcome: Outcome, conversation: str | None = None) -> Result:
        reason = case.miss(outcome)
        score = {"id": case.id, "correct": reason is None, "reason": reason, "expected": _expected(case)}
        result = Result(**dict(outcome) | score | {"fingerprint": self._fingerprint(case)})
        self.folder.save(result, conversation)
        return result

    def _fingerprint(self, case: Case) -> str:
        goal = (
            case.export.document
            if case.export
            else self.client.with_plan(case.spec).model_dump(exclude_defaults=True)
        )
        return hashlib.sha256((dumps(goal) + self.setup).encode(errors="replace")).hexdigest()[:16]


def _expected(case: Case) -> dict[str, object]:
    return case.expect.model_dump(exclude_unset=True)
