"""The goals' owner, who submits them, hears of them by notice alone, and decides what they wait for."""

import base64
import json
import time
from collections.abc import Callable
from uuid import uuid4

import goalq
from bench.chaos.changing_goals import CARRIER, REMINDER
from bench.chaos.goals import REJECTED, Errand
from bench.chaos.ledger import Ledger
from bench.chaos.tools import UNDO
from goalq import redis_keys
from goalq.goal import Goal, Waiting
from goalq.goal.parse import parse_spec
from goalq.goal.spec import GoalSpec

_QUEUE = "owner"


def is_blamed(goal: Goal) -> bool:
    """Whether the kills happened to hit one of its jobs three times running, which fails it by design."""
    return "worker_lost" in {goal.error_code, *(step.error_code for step in goal.steps)}


def _mended(wait: Waiting) -> dict[str, str] | None:
    """The arguments for the other version of `ship`, if the wait says that its own do not fit."""
    if "'carrier'" not in wait.reason or not wait.args:
        return None
    return {"topic": wait.args["topic"], **(CARRIER if "'carrier' is missing" in wait.reason else {})}


def _step_of(wait: Waiting) -> str:
    """The step's name in the ledger. An undo's `topic` is the step whose write it reverses."""
    return wait.step or (UNDO + wait.args["topic"] if wait.args else "")


class Owner:
    def __init__(self, client: goalq.Client, ledger: Ledger, doubt_seconds: float) -> None:
        """`doubt_seconds`: how long a call that has shown no effect might still have one."""
        self.client = client
        self.errands: dict[str, Errand] = {}
        self.open: set[str] = set()
        self.surprises: list[str] = []
        self.shop_has_tasks: Callable[[], bool] = lambda: False
        """Whether a task of the owner's Celery app may yet have its effect."""
        self._ledger, self._doubt_seconds = ledger, doubt_seconds
        self._read = dict.fromkeys(redis_keys.broker_lists(_QUEUE), 0)
        self._known: set[str] = set()
        self._undecided: dict[str, tuple[str, Waiting, float]] = {}

    def expect(self, errand: Errand) -> tuple[str, GoalSpec]:
        """The id and spec with which to submit it."""
        goal_id = str(uuid4())
        self.errands[goal_id] = errand
        self.open.add(goal_id)
        return goal_id, parse_spec({**errand.fields, "notify": {"task": "owner.hear", "queue": _QUEUE}})

    def submit(self, errand: Errand) -> None:
        goal_id, spec = self.expect(errand)
        self.client.enqueue(spec, goal_id=goal_id)

    def attend(self) -> None:
        for goal in self._notices():
            if goal.ended:
                self.open.discard(goal.id)
                self._check(goal)
            for wait in goal.waiting:
                if wait.id not in self._known:
                    self._known.add(wait.id)
                    self._undecided[wait.id] = goal.id, wait, time.time()
        for goal_id, wait, since in list(self._undecided.values()):
            try:
                self._decide(goal_id, wait, since)
            except goalq.GoalqError as error:
                stopped = wait.step and self.errands[goal_id].fields.get("on_failure") == "stop"
                if not (stopped and isinstance(error, goalq.Conflict)):
                    self._surprise(goal_id, wait, f"could not be decided: {error}")

    def _check(self, goal: Goal) -> None:
        errand = self.errands[goal.id]
        if (goal.status, goal.answer) != (errand.status, errand.answer) and not is_blamed(goal):
            found = f"the answer {goal.answer!r} and the error {goal.error!r}"
            self.surprises.append(f"Goal {goal.id} ({errand.kind}) is {goal.status}, with {found}.")

    def _notices(self) -> list[Goal]:
        # Read without popping, since Redis may be killed before it replies.
        lists = self.client.store.snapshot(
            lambda redis: [redis.lrange(name, 0, -1 - read) for name, read in self._read.items()]
        )
        for name, messages in zip(list(self._read), lists, strict=True):
            self._read[name] += len(messages)
        bodies = (json.loads(base64.b64decode(json.loads(raw)["body"])) for each in lists for raw in each)
        return [Goal.model_validate(args[0]) for args, *_ in bodies]

    def _decide(self, goal_id: str, wait: Waiting, since: float) -> None:
        handle, step = self.client.handle(goal_id), wait.step or ""
        if wait.kind == "unknown_outcome":
            return self._look_into(goal_id, wait, since)
        if wait.kind in ("undo", "undo_failed"):
            leaves = self.errands[goal_id].fields.get("metadata", {}).get("left")
            self._decided(
                "left" if leaves else "agreed" if wait.kind == "undo" else "undo_retried", goal_id, wait
            )
            return handle.reject(wait.id) if leaves else handle.approve(wait.id)
        if not self._is_expected(goal_id, wait):
            return self._surprise(goal_id, wait, f"should not have been needed: {wait.reason}")
        rejects = step in (REJECTED, REMINDER)
        self._decided("rejected" if rejects else "approved", goal_id, wait)
        return handle.reject(wait.id) if rejects else handle.approve(wait.id)

    def _is_expected(self, goal_id: str, wait: Waiting) -> bool:
        """Payments and the reminder need approval, and need it again only for other arguments."""
        approvals = self._ledger.of(goal_id, "approved", wait.step)
        again = approvals and json.loads(approvals[-1].args) == wait.args
        return (
            wait.kind == "approval"
            and (wait.tool in ("pay", "refund") or wait.step == REMINDER)
            and not again
        )

    def _look_into(self, goal_id: str, wait: Waiting, since: float) -> None:
        """As a person would look in the mail server's log, once no frozen worker could still send."""
        if wait.tool == "dispatch" and self.shop_has_tasks():
            return
        self._ledger.catch_up()
        if effects := self._ledger.of(goal_id, "effect", _step_of(wait)):
            self._decided("found_done", goal_id, wait)
            self.client.handle(goal_id).approve(wait.id, result=effects[0].receipt)
        elif time.time() - max(since, self._ledger.awake_since) >= self._doubt_seconds:
            self._decided("found_undone", goal_id, wait)
            self.client.handle(goal_id).approve(wait.id, args=_mended(wait))

    def _decided(self, verdict: str, goal_id: str, wait: Waiting) -> None:
        del self._undecided[wait.id]
        self._ledger.write(verdict, goal=goal_id, step=_step_of(wait), args=json.dumps(wait.args))

    def _surprise(self, goal_id: str, wait: Waiting, what: str) -> None:
        self._undecided.pop(wait.id, None)
        self.surprises.append(f"Goal {goal_id}: a wait of kind {wait.kind} at step {wait.step} {what}")
