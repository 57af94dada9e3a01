"""A user who does things at random. Each public method is one thing, and does nothing if it cannot apply."""

import random
from contextlib import suppress
from dataclasses import replace

import goalq
from goalq.plan import Patch
from goalq.store import archiving
from goalq.store.archive import location
from goalq.store.history import retention
from goalq_api.plan_edit import edit_plan
from tests.sequences.model import Asked, Work
from tests.sequences.world import TOOLS, Line, world
from tests.support.waiting import until

WEIGHTS = {
    **{"submit": 4, "submit_batch": 2, "follow": 5, "send": 2, "signal": 1, "release": 4, "decide": 8},
    **{"decide_again": 2, "edit": 5, "cancel": 3, "retry": 5, "redo": 3, "undo": 3, "archive": 3},
    **{"expire": 1, "erase": 2, "erase_conversation": 1},
    **{"cancel_batch": 2, "retry_batch": 3, "erase_batch": 0.5},
}
NEED_REST = ("archive", "expire")
"""These are checked against the reports from before them, so no goal may be moving."""
SIGNALS = ("red", "green")
ON_BUSY = ("wait", "wait", "wait", "skip", "replace")


class User:
    def __init__(self, client, seed):
        self.client, self.rng, self.seed = client, random.Random(seed), seed
        self.goals, self.batches, self.reports = {}, [], {}
        self._names = 0

    def submit(self, follows=None):
        name, mark = self._new_name()
        steps, fields = self._steps(mark), self._fields()
        inherited = follows and follows.key
        if follows:
            fields["follows"] = follows.id
            steps["a"] = Work("a", "task", f"{mark}a", [])
        handle = self.client.submit(
            f"Help {mark}",
            plan=[work.as_step() for work in steps.values()],
            context=mark,
            files={f"{name}.txt": mark.encode() * self.rng.choice([1, 500])},
            **fields,
        )
        self.goals[handle.id] = Asked(
            handle.id, name, mark, steps, fields, fields.get("concurrency_key", inherited)
        )
        return name, [(work.tool, *work.after) for work in steps.values()], fields

    def follow(self):
        return (goal := self._pick()) and (goal.name, self.submit(goal))

    def submit_batch(self):
        rows = [self._new_name() for _ in range(self.rng.randint(2, 4))]
        steps, fields = self._steps("${params.mark}"), self._fields()
        plan = {"params": {"mark": "string"}, "steps": [work.as_step() for work in steps.values()]}
        batch = self.client.submit_batch(
            [{"mark": mark} for _, mark in rows],
            "Help ${params.mark}",
            plan=plan,
            concurrency=self.rng.randint(1, 2),
            **fields,
        )
        self.batches.append(batch)
        for number, (name, mark) in enumerate(rows, 1):
            own = {n: replace(w, item=w.item.replace("${params.mark}", mark)) for n, w in steps.items()}
            id = f"{batch.id}-{number}"
            self.goals[id] = Asked(id, name, mark, own, fields, fields.get("concurrency_key"), batch.id)
        return [name for name, _ in rows], [(work.tool, *work.after) for work in steps.values()], fields

    def send(self):
        goal = self._pick(lambda report: not report.ended)
        return goal and self._do(goal, "send", lambda handle: handle.send(f"Mind {goal.mark}"))

    def signal(self, name=None):
        name = name or self.rng.choice(SIGNALS)
        world.lines.append(Line("signal", "", item=name))
        self.client.signal(name, "go")
        return name

    def release(self):
        if held := world.holding():
            world.release(*(chosen := self.rng.choice(held)))
            return chosen[0]
        return None

    def decide(self, goal=None, luck=None):
        if not (goal := goal or self._pick(lambda report: report.waiting)):
            return None
        asked, luck = self.reports[goal.id].waiting[0], luck or self.rng.random()
        item, options = (asked.args or {}).get("item"), {"version": self.reports[goal.id].plan_version}
        if luck < 0.2:
            done = self._do(goal, "reject", lambda handle: handle.reject(asked.id, **options), asked.step)
        else:
            if luck < 0.4 and asked.kind == "approval":
                options["args"] = {"item": (item := f"{item}+")}
            done = self._do(goal, "approve", lambda h: h.approve(asked.id, **options), asked.step, item)
        goal.decided += [asked.id] if done else []
        return done and (done, asked.kind, item)

    def decide_again(self):
        """A decision is about one request, so a second click decides nothing that came later."""
        if goal := self._pick(lambda report: report.waiting and self.goals[report.id].decided):
            with suppress(goalq.Conflict):
                self.client.handle(goal.id).approve(goal.decided[-1])
                raise AssertionError(f"{goal.name} took a decision on a request that was over")
        return goal and goal.name

    def edit(self):
        if not (goal := self._pick(lambda report: not report.ended and report.steps)):
            return None
        old = self.rng.choice(list(goal.steps.values()))
        if old.tool in ("wait_for", "task"):
            return None
        new, version = replace(old, item=f"{old.item}e"), self.reports[goal.id].plan_version
        patch = Patch.model_validate({"steps": [new.as_step()]})
        if done := self._do(
            goal, "edit", lambda _: edit_plan(self.client, goal.id, patch, version), new.id, new.item
        ):
            goal.steps[new.id] = new
        return done

    def cancel(self):
        goal = self._pick(lambda report: not report.ended)
        return goal and self._do(goal, "cancel", lambda handle: handle.cancel())

    def retry(self):
        goal = self._pick(lambda report: report.error or report.undone)
        return goal and self._do(goal, "retry", lambda handle: handle.retry())

    def redo(self):
        if not (goal := self._pick(lambda report: report.steps)):
            return None
        step = self.rng.choice(list(goal.steps))
        return self._do(goal, "retry", lambda handle: handle.retry(step), step)

    def undo(self):
        goal = self._pick(lambda report: report.ended)
        return goal and self._do(goal, "undo_all", lambda handle: handle.undo())

    def cancel_batch(self):
        if not self.batches:
            return None
        with suppress(goalq.Conflict):
            (batch := self.rng.choice(self.batches)).cancel()
            return self._rows(batch)
        return None

    def retry_batch(self):
        if not self.batches:
            return None
        batch = self.rng.choice(self.batches)
        world.lines += [Line("retry", goal.id) for goal in self.live() if goal.batch == batch.id]
        return batch.retry() and self._rows(batch)

    def archive(self):
        store, moved = self.client.store, []
        for record in archiving.claim(store, 0, 0.001, 0, 1000).goals:
            if self.rng.random() < 0.7 and archiving.archive(store, location.verified(store), record):
                moved.append(self.goals[record.id].name)
                assert self.client.get(record.id) == self.reports[record.id], f"{moved[-1]} reads otherwise"
        return moved

    def expire(self):
        """As when a worker starts with a low GOALQ_KEEP_SECONDS. The invariants find all others kept."""
        open_batches = {goal.batch for goal in self.live() if not self.reports[goal.id].ended} - {None}
        due = [
            goal
            for goal in self.live()
            if self.reports[goal.id].ended
            and "keep_seconds" not in goal.fields
            and goal.batch not in open_batches
        ]

        def expired():
            retention.expire_early(self.client.store, 0, 0)
            archiving.expire(self.client.store, 0)
            return not any(self._exists(goal) for goal in due)

        until(expired, "the ended goals to expire")
        while archiving.purge(self.client.store):
            pass
        for goal in due:
            goal.gone = "expired"
            world.lines.append(Line("expired", goal.id))
        return [goal.name for goal in due]

    def erase(self):
        """An expired goal is erased too, for what its follow-ups hold of it."""
        followed = {goal.fields.get("follows") for goal in self.live()}
        expired = [goal for goal in self.goals.values() if goal.gone == "expired"]
        known = [
            *self.live(),
            *(goal for goal in expired if goal.id in followed or "follows" not in goal.fields),
        ]
        weights = [5 if goal.id in followed else 1 for goal in known]
        return known and self.erase_goal(self.rng.choices(known, weights)[0])

    def erase_goal(self, goal):
        try:
            assert self.client.delete(goal.id).goals == ([] if goal.gone else [goal.id])
        except goalq.NotFound:
            assert goal.gone, f"{goal.name} was not found"
        return self._erased([goal.id])

    def erase_conversation(self):
        if not (goal := self._pick(lambda report: report.follows or report.followed_by)):
            return None
        thread = {turn.id for turn in self.client.handle(goal.id).conversation().goals}
        erased = self.client.delete(goal.id, conversation=True)
        assert thread <= set(erased.goals) and not erased.followers, f"some of {goal.name}'s thread is left"
        assert {self._root(id) for id in erased.goals} == {self._root(goal.id)}, (
            "another conversation went too"
        )
        return self._erased(erased.goals)

    def erase_batch(self):
        if not self.batches:
            return None
        batch = self.rng.choice(self.batches)
        erased = self.client.delete(metadata={"batch": batch.id}).goals
        assert {goal.id for goal in self.live() if goal.batch == batch.id} <= set(erased)
        return self._erased(erased)

    def live(self):
        return [goal for goal in self.goals.values() if not goal.gone]

    def _erased(self, ids):
        for id in ids:
            self.goals[id].gone = "erased"
            world.lines.append(Line("erased", id))
        return [self.goals[id].name for id in ids]

    def _do(self, goal, what, action, step=None, item=None):
        """The ledger has the action before its effects, and loses it if it was refused."""
        world.lines.append(line := Line(what, goal.id, step, item=item))
        try:
            action(self.client.handle(goal.id))
        except (goalq.Conflict, goalq.InvalidPlan):
            world.lines[next(n for n, each in enumerate(world.lines) if each is line)] = Line(
                "refused", goal.id
            )
            return None
        return " ".join(filter(None, (goal.name, what, step)))

    def _pick(self, fits=lambda report: True):
        found = [goal for goal in self.live() if goal.id in self.reports and fits(self.reports[goal.id])]
        return self.rng.choice(found) if found else None

    def _exists(self, goal):
        with suppress(goalq.NotFound):
            return self.client.get(goal.id)
        return None

    def _root(self, id):
        return self._root(earlier) if (earlier := self.goals[id].fields.get("follows")) else id

    def _rows(self, batch):
        return [goal.name for goal in self.goals.values() if goal.batch == batch.id]

    def _new_name(self):
        self._names += 1
        return f"g{self._names}", f"MARK{self.seed}x{self._names}x"

    def _steps(self, mark):
        steps = {}
        for id in "abcd"[: self.rng.randint(1, 4)]:
            tool = self.rng.choice([*TOOLS, "wait_for", "task", "task", "pay"])
            item = self.rng.choice(SIGNALS) if tool == "wait_for" else f"{mark}{id}"
            steps[id] = Work(id, tool, item, [name for name in steps if self.rng.random() < 0.6])
        return steps

    def _fields(self):
        sometimes = [
            (0.5, {"concurrency_key": self.rng.choice("kl"), "on_busy": self.rng.choice(ON_BUSY)}),
            (0.3, {"undo": self.rng.choice(["ask", "never"])}),
            (0.4, {"keep_seconds": 3600}),
            (0.1, {"approve_plan": True}),
            (0.2, {"max_parallel": 1}),
            (0.2, {"on_failure": "stop"}),
        ]
        chosen = (fields for chance, fields in sometimes if self.rng.random() < chance)
        return {"max_replans": 0} | {name: value for fields in chosen for name, value in fields.items()}
