"""The real store and publisher, with a broker and workers that a seeded generator plays."""

import random
from collections import Counter
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from goalq.broker.publisher import Publisher
from goalq.goal.spec import GoalSpec
from goalq.plan import StoredStep
from goalq.plan.series_parallel import Chain, steps_of
from goalq.redis_keys import key
from goalq.settings import Settings
from goalq.store import control, submit
from goalq.store.goals import queries
from goalq.store.jobs.lease import Lease, Offer, Refused
from goalq.store.jobs.plan_changes import PlanChange
from goalq.store.records import step_job, step_of
from goalq.store.store import Store
from goalq.transcript import Failed
from tests.workers.graphs import ancestors, random_graph


@dataclass
class Message:
    job: str
    canvas: str | None
    then: object


class Run(Publisher):
    def __init__(self, store, seed):
        super().__init__(store)
        self.store, self.rng = store, random.Random(seed)
        self.graph = random_graph(self.rng, 90 if seed % 10 == 0 else 16)
        self.max_parallel = self.rng.choice([None, None, None, 1, 3])
        self.queue, self.running, self.completed, self.seen = [], [], Counter(), Counter()
        spec = GoalSpec(goal="random", max_parallel=self.max_parallel)
        self.id, windows = submit.submit(store, spec, submit.Envelope(Settings(keep_seconds=60)))
        self.publish(windows)

    def publish(self, windows):
        for window in windows:
            self._send(window)

    def _builder(self, window, canvas):
        return SimpleNamespace(send=lambda shape: self.send(shape, canvas, lambda: None))

    def send(self, shape, canvas, then):
        """What Celery does with a canvas."""
        if isinstance(shape, str):
            self.queue.append(Message(shape, canvas, then))
        elif isinstance(shape, Chain):
            self.check_order(shape)
            first, *rest = shape.parts
            following = rest[0] if len(rest) == 1 else Chain(tuple(rest))
            self.seen["chains"] += 1
            self.send(first, canvas, lambda: self.send(following, canvas, then))
        else:
            left = [len(shape.parts)]

            def part_ended():
                left[0] -= 1
                if left[0] == 0:
                    then()

            for part in shape.parts:
                self.send(part, canvas, part_ended)

    def check_order(self, chain):
        before = {step_of(job) for job in steps_of(chain.parts[0])}
        for job in steps_of(chain.parts[1]):
            assert before <= ancestors(self.graph, step_of(job)), "a canvas orders independent steps"

    def play(self):
        while self.queue or self.running:
            if self.queue and (not self.running or self.rng.random() < 0.5):
                self.deliver(self.queue.pop(self.rng.randrange(len(self.queue))))
            else:
                self.end(*self.running.pop(self.rng.randrange(len(self.running))))
            if self.rng.random() < 0.02:
                self.edit()
            self.check_nothing_ready_waits()

    def deliver(self, message):
        if self.rng.random() < 0.05:
            self.queue.append(message)
            self.seen["duplicates"] += 1
        lease = Lease(self.store, Offer(self.id, message.job, message.canvas))
        try:
            lease.claim(60, "test")
        except Refused:
            return
        self.flush(lease)
        self.running.append((lease, message))
        if step := step_of(message.job):
            assert not self.completed[step], "a completed step started again"
            assert all(self.completed[name] for name in self.graph[step]), "a step started early"
            assert len(self.running_steps()) <= (self.max_parallel or len(self.graph))

    def end(self, lease, message):
        step, luck = step_of(message.job), self.rng.random()
        if message.job == "plan":
            lease.patch(PlanChange("plan", [self.stored(name) for name in self.graph], version=0))
        elif message.job == "replan":
            state = queries.plan_state(self.store, self.id)
            lease.patch(self.change("replan", state, state.failures))
        elif step and luck < 0.1:
            lease.fail(Failed(error="unlucky", error_code="test"))
            self.seen["failures"] += 1
        elif step and luck < 0.15:
            lease.pause(0, "handed over")
        else:
            self.completed[step] += 1
            if lease.complete(step):
                message.then()
        self.flush(lease)

    def edit(self):
        state = queries.plan_state(self.store, self.id)
        pending = [name for name, status in state.statuses.items() if status == "pending"]
        if pending:
            change = self.change("edit", state, [self.rng.choice(pending)])
            self.publish(control.edit(self.store, self.id, change))
            self.seen["edits"] += 1

    def change(self, cause, state, names):
        """Each step is written again, some of them after a new step. No dependency is dropped."""
        written = list(names)
        for name in names:
            if self.rng.random() < 0.5:
                new = f"n{len(self.graph)}"
                self.graph[new] = list(self.graph[name])
                self.graph[name] = [*self.graph[name], new]
                written.append(new)
        return PlanChange(cause, [self.stored(name) for name in written], version=state.version)

    def stored(self, name):
        return StoredStep(id=name, tool="echo", depends_on=self.graph[name])

    def flush(self, lease):
        self.publish(lease.take_windows())

    def running_steps(self):
        return {step for _, message in self.running if (step := step_of(message.job))}

    def check_nothing_ready_waits(self):
        """With no sweeper here, a ready step must have its offer in the queue at every moment."""
        if self.max_parallel or len(self.graph) > 40:
            return
        offered = {message.job for message in self.queue}
        for name, status in queries.plan_state(self.store, self.id).statuses.items():
            if status == "pending" and all(self.completed[needed] for needed in self.graph[name]):
                assert step_job(name) in offered, f"{name} is ready, and sits behind another step"


@pytest.mark.parametrize("seeds", [range(start, start + 40) for start in (0, 40, 80)], ids=str)
def test_every_step_runs_once_after_its_dependencies_and_waits_for_nothing_else(redis_server, seeds):
    store, seen = Store(redis_server.url), Counter()
    for seed in seeds:
        run = Run(store, seed)
        run.play()
        goal = queries.goal(store, run.id)
        assert goal.status == "completed", f"seed {seed}"
        assert {step.id: step.result for step in goal.steps} == {name: name for name in run.graph}
        assert all(run.completed[name] == 1 for name in run.graph)
        assert not redis_server.client.exists(key("lanes"), key("parked", run.id))
        seen += run.seen
    assert all(seen[what] >= 5 for what in ("chains", "duplicates", "failures", "edits")), seen
