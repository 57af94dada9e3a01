"""Plays one seed's sequence on a real Redis, a worker and an archive.

A seed fixes what the user chooses, and not how threads interleave. So a failing seed may need a few runs.
"""

import json
from collections import Counter
from contextlib import ExitStack, contextmanager

from goalq.redis_keys import PREFIX, key
from goalq.store.concurrency_keys import DELETED
from goalq.testing import ScriptedModel
from goalq_workers.testing import local_goalq
from tests.history.harness import places_of
from tests.sequences.invariants import CHECKS
from tests.sequences.user import NEED_REST, SIGNALS, WEIGHTS, User
from tests.sequences.world import MOST_HELD, TOOLS, reply, world
from tests.support.redis_server import RedisServer
from tests.support.waiting import until

ACTIONS = 25
HASTE = 0.25
"""The chance that the user goes on without waiting for the goals to come to rest."""
OUTLIVE_GOALS = {
    *("stats", "drained", "swept", "grace", "archive", "earliest", "purges", "erasures", "signal", "usage"),
    *("batch", "batch_rows", "batch_key", "batch_work", "batches", "toolset", "toolsets", "provider"),
}


@contextmanager
def player(folder):
    """Its worker has so few threads that waits which held one would stop it."""
    with ExitStack() as stack:
        redis = stack.enter_context(RedisServer(folder / "redis"))
        model = stack.enter_context(ScriptedModel(reply))
        settings = {"archive_url": str(folder / "archive"), "concurrency": MOST_HELD + 3}
        client = stack.enter_context(
            local_goalq(*TOOLS.values(), model=model, redis_url=redis.url, **settings)
        )
        stack.callback(release_all)
        yield Player(client, redis, folder / "archive", model)


def release_all():
    for held in world.holding():
        world.release(*held)


class Player:
    def __init__(self, client, redis, archive, model):
        self._client, self._redis, self._archive, self._model = client, redis, archive, model
        self.done = Counter()
        """How often each action applied."""
        self.story = []

    def play(self, seed):
        """Raises with the actions so far as a note. After that the store is not fit for another seed."""
        world.reset()
        self._model.requests.clear()
        self.story, user = [], User(self._client.for_tenant(f"seed-{seed}"), seed)
        try:
            at_rest, enough = True, self.done.total() + ACTIONS
            while self.done.total() < enough:
                [name] = user.rng.choices(list(WEIGHTS), list(WEIGHTS.values()))
                if name in NEED_REST and not at_rest:
                    self._check(user)
                if self._act(user, name) and (at_rest := user.rng.random() > HASTE):
                    self._check(user)
            self._finish(user)
        except Exception as error:
            error.add_note("\n".join([f"Seed {seed}:", *self.story]))
            raise

    def _act(self, user, name, *args):
        self.story.append(name)
        outcome = getattr(user, name)(*args)
        self.story[-1:] = [f"{name} {outcome}"] if outcome else []
        self.done[name] += bool(outcome)
        return outcome

    def _finish(self, user):
        """Given all that they wait for, the goals end. Once they are erased, the store is as it was."""
        for name in SIGNALS:
            user.signal(name)
        for _ in range(200):
            self._check(user)
            waiting = [goal for goal in user.live() if user.reports[goal.id].waiting]
            if not (waiting or world.holding()):
                break
            release_all()
            for goal in waiting:
                self._act(user, "decide", goal, 1)
        assert all(report.ended for report in user.reports.values()), "some goals never end"
        for goal in [goal for goal in user.goals.values() if goal.gone != "erased"]:
            user.erase_goal(goal)
        self._check(user)
        parts = {name.split(":")[2] for name in self._redis.client.scan_iter(f"{PREFIX}*", count=1000)}
        assert parts <= OUTLIVE_GOALS, f"erased goals left {parts - OUTLIVE_GOALS}"
        assert not list(self._archive.glob("goals/*/*")), "erased goals left objects"
        if batches := self._redis.client.keys(f"{PREFIX}batch*"):
            self._redis.client.delete(*batches)
        self._redis.client.delete(key("erasures", user.client.tenant), key("purges"))

    def _check(self, user):
        until(lambda: self._is_at_rest(user), "the goals to come to rest")
        user.reports = {goal.id: user.client.get(goal.id) for goal in user.live()}
        for check in CHECKS:
            check(user)
        if erased := [goal.mark for goal in user.goals.values() if goal.gone == "erased"]:
            places = places_of(erased, self._redis.url, self._archive)
            assert not places, f"an erased goal's text is in {places}"

    def _is_at_rest(self, user):
        """Whether every job that has not ended waits for something that only the user can bring about."""
        held, ids = world.holding(), [goal.id for goal in user.live()]
        # A deleted goal keeps its key for each of its calls, until just after that has ended.
        outliving = sum(bool(user.goals[id].gone and user.goals[id].key) for _, id in held)
        if len(self._redis.client.keys(key("key_queue", f"{DELETED}*"))) > outliving:
            return False
        read = self._client.store.snapshot(
            lambda redis: [(redis.hget(key("goal", id), "state"), redis.hvals(key("jobs", id))) for id in ids]
        )
        for state, jobs in zip(read[::2], read[1::2], strict=True):
            goal = json.loads(state or "{}")
            delayed = [job for job in map(json.loads, jobs) if job["phase"] == "delayed"]
            still = sum("wait" in job or job["name"] in goal.get("held_jobs", ()) for job in delayed)
            if goal.get("busy", 0) > still + sum(id == goal.get("id") for _, id in held) or goal.get(
                "ending"
            ):
                return False
        under_way = Counter(line.what for line in world.lines)
        return under_way["start"] - under_way["end"] - under_way["raise"] == len(held) == len(world.holding())
