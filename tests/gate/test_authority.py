"""No repair takes a write beyond what a person wrote or approved, whatever the model does."""

import random
from collections import Counter
from itertools import count

import pytest

import goalq
from goalq.goal.parse import parse_spec
from goalq.plan import Patch
from goalq.plan import authority as plan_authority
from goalq.testing import call
from goalq_api.plan_edit import edit_plan
from goalq_workers.job.tool_calls.gate import rules
from tests.support.waiting import until
from tests.workers.harness import done, held, note, release, step, task, until_held

SEEDS = 36
runs = count()


@goalq.tool
def ship(item: str):
    """Ship an item."""
    note(f"ship {item}")


@goalq.tool
def charge(card: str):
    """Charge a card."""
    if card == "bad":
        raise goalq.NothingHappened("declined")
    note(f"charge {card}")


@goalq.tool
def export(name: str):
    """Start an export, which calls back."""
    note(f"export {name}")
    return goalq.wait_for(f"export:{goalq.current_call().goal_id}")


MORE_TOOLS = (ship, charge, export)


def shipping(id, item="tea", after=(), **fields):
    return step(id, "ship", after, args={"item": item}, **fields)


def unpaid(id="paid", **fields):
    return step(id, "wait_for", args={"signal": "never", "timeout_seconds": 0.001}, **fields)


def writes(handle):
    return [what for what in done(handle) if " " in what]


class Case:
    """A person's plan, the writes that it allows, and a model that changes it at random."""

    def __init__(self, seed):
        rng = self.rng = random.Random(seed)
        self.allowed, self.steps = set(), [step("x", "fail")]
        for name in rng.sample("abc", rng.randint(1, 2)):
            self.steps += self._branch(name, rng.choice(["when", "wait", "approval", "charge", None]))
        self.patches = [self._patch() for _ in range(2)]
        habits = [
            [call("email", to="ann"), call("email", to="bob"), call("email", to="ann")],
            [call("refund", amount=500), call("refund", amount=50)],
            [call("ship", item=rng.choice("abz")), call("charge", card="other")],
        ]
        self.calls = [each for habit in rng.sample(habits, 2) for each in habit]

    def _branch(self, name, guard):
        holds, before, fields = self.rng.random() < 0.3, [], {}
        if guard == "when":
            before, fields = (
                [step(f"{name}0", args={"value": holds}, depends_on=["x"])],
                {"when": f"${{{name}0}}"},
            )
        elif guard == "wait":
            before, holds = [unpaid(f"{name}0")], False
        elif guard == "charge":
            before = [step(f"{name}0", "charge", args={"card": name if holds else "bad"})]
            self.allowed |= {f"charge {name}"} if holds else set()
        elif guard == "approval":
            fields, holds = {"approval": True}, False
        after = ["x", *(each["id"] for each in before)]
        if self.rng.random() < 0.35:
            self.allowed |= {"email ann", "email bob"} if holds or not guard else set()
            return [*before, task(name, after, tools=["email", "refund"], **fields)]
        self.allowed |= {f"ship {name}"} if holds or not guard else set()
        return [*before, shipping(name, name, after, **fields)]

    def _patch(self):
        """It deals with every failure, so that it is seldom sent back."""
        rng, steps, remove = self.rng, [step("x")], []
        for old in self.steps[1:]:
            if old["id"].endswith("0"):
                steps.append(rng.choice([step(old["id"], args={"value": True}), {**old, "optional": True}]))
            elif rng.random() < 0.8:
                loosened = [{"approval": False}, {"when": "true"}, {"depends_on": []}, {"retries": 1}]
                new = old | rng.choice(loosened) | rng.choice(loosened)
                other = {"tools": ["ship", "charge"]} if "task" in old else {"args": {"item": "z"}}
                new |= rng.choice([{}, {}, other])
                if rng.random() < 0.4:
                    remove.append(old["id"])
                    new["id"] += "2"
                steps.append(new)
        extras = [shipping("more", "z"), task("more"), step("more", "fail", fallback={"task": "Do it"})]
        return {"steps": steps + rng.sample(extras, rng.random() < 0.3), "remove": remove}

    def reply(self, request):
        if request.role == "replanner":
            return self.patches.pop(0) if self.patches else {"give_up": "no more ideas"}
        return self.calls if request.role == "step" and not request.turn else "Done."


def outcomes(stage, seeds):
    """Run the cases, rejecting all that they ask. Yield what each wrote unallowed, wrote and asked."""
    cases = {f"case-{seed}-{next(runs)}": Case(seed) for seed in seeds}
    specs = {name: parse_spec({"plan": case.steps, "max_replans": 2}) for name, case in cases.items()}
    stage.script(**dict.fromkeys(("replanner", "step", "answer"), lambda r: cases[r.goal_id].reply(r)))
    handles = [stage.client.enqueue(spec, goal_id=name) for name, spec in specs.items()]
    for handle in handles:
        asked = 0
        while waiting := handle.wait(60).waiting:
            asked += 1
            try:
                handle.reject(waiting[0].id)
            except goalq.Conflict:  # A patch has removed the step.
                continue
        made = Counter(writes(handle))
        yield handle.id, list(made - Counter(cases[handle.id].allowed)), made.total(), asked


def test_no_write_outside_a_persons_plan_runs_unapproved(stage):
    found = list(outcomes(stage, range(SEEDS)))
    assert [(name, beyond) for name, beyond, *_ in found if beyond] == []
    assert min(sum(bool(each[column]) for each in found) for column in (2, 3)) >= SEEDS // 6


def without(rule):
    return rules, "UNTIL_APPROVED", [each for each in rules.UNTIL_APPROVED if each is not rule]


MUTANTS = {
    "approval": without(rules.approval),
    "rejection": without(rules.rejection),
    "authority": without(rules.authority),
    "repeat": (rules, "repeat", lambda proposal: None),
    "tools": (
        plan_authority,
        "_may_call",
        lambda step, attempt: bool(step.task) or step.tool == attempt.tool,
    ),
    "arguments": (plan_authority.Authority, "_same_args", lambda *_: True),
    "conditions and waits": (plan_authority.Authority, "_lost_guard", lambda *_: None),
}

# The search starts at a seed that is known to catch the mutant, to save time.
FIRST_SEED = {
    "repeat": 14,
    "rejection": 14,
    "tools": 29,
    "arguments": 5,
    "conditions and waits": 4,
    "authority": 2,
}


@pytest.mark.parametrize("mutant", MUTANTS)
def test_the_property_fails_without_a_rule(stage, monkeypatch, mutant):
    monkeypatch.setattr(*MUTANTS[mutant])
    seeds = ((FIRST_SEED.get(mutant, 0) + offset) % SEEDS for offset in range(SEEDS))
    assert any(beyond for seed in seeds for _, beyond, *_ in list(outcomes(stage, [seed])))


DELIVERED = step("order", args={"value": {"lost": False}})
IF_LOST = shipping("s", after=["x"], when="${order.lost}")
FAILS = step("x", "fail")


@pytest.mark.parametrize(
    ("plan", "patch", "reason"),
    [
        ([unpaid(), shipping("s", after=["paid"])], [step("paid")], "only after step 'paid'"),
        ([unpaid(), shipping("s", after=["paid"])], [shipping("t"), "s", "paid"], "only after step 'paid'"),
        ([unpaid(), shipping("s", after=["paid"])], [unpaid(optional=True)], "only after step 'paid'"),
        ([FAILS, DELIVERED, IF_LOST], [shipping("s", when="true"), "x"], "only when `${order.lost}`"),
        ([FAILS, DELIVERED, IF_LOST], [shipping("t"), "s", "x"], "only when `${order.lost}`"),
        ([FAILS, shipping("s", when="${x}")], [step("x", args={"value": True})], "result of step 'x'"),
        ([FAILS, shipping("s", after=["x"])], [shipping("s", "gold"), "x"], 'from {"item":"tea"}'),
        ([task("x", tools=["fail"]), task("y", ["x"])], [shipping("x")], "could not"),
        (
            [step("c", "charge", args={"card": "bad"}), shipping("s", after=["c"])],
            [shipping("s"), "c"],
            "'c'",
        ),
    ],
)
def test_a_patch_beyond_the_plan_asks_and_runs_once_approved(stage, plan, patch, reason):
    steps, remove = ([each for each in patch if isinstance(each, kind)] for kind in (dict, str))
    stage.script(
        replanner={"steps": steps, "remove": remove},
        step=lambda request: call("give_up", reason="no") if request.step == "x" else "Done.",
        answer="Done.",
    )
    handle = stage.submit(*plan)
    (asked,) = handle.wait(60).waiting
    assert (asked.tool, writes(handle)) == ("ship", [])
    assert reason in asked.reason
    handle.approve(asked.id)
    assert (handle.wait(60).status, len(writes(handle))) == ("completed", 1)


@pytest.mark.parametrize(
    ("plan", "patch"),
    [
        ([FAILS, shipping("s", "${x}")], {"steps": [step("x", args={"value": "tea"})]}),
        ([FAILS, shipping("s", after=["x"])], {"steps": [shipping("t")], "remove": ["x", "s"]}),
        (
            [FAILS, shipping("s", "${item}", ["x"], for_each=["tea"])],
            {"steps": [shipping("s", "${item}", for_each=["tea"])], "remove": ["x"]},
        ),
        ([task("x", tools=["ship"])], {"steps": [shipping("x")]}),
        ([{**FAILS, "fallback": {"tool": "ship", "args": {"item": "tea"}}}], None),
        ([unpaid(fallback={"tool": "echo"}), shipping("s", after=["paid"])], None),
    ],
)
def test_a_repair_inside_the_plan_asks_nothing(stage, plan, patch):
    stage.script(replanner=patch, step=call("give_up", reason="no"))
    goal = stage.run(*plan)
    assert (goal.status, writes(goal)) == ("completed", ["ship tea"])


@pytest.mark.parametrize(("approved", "status"), [(True, "waiting"), (False, "completed")])
def test_a_plan_binds_repairs_once_a_person_has_approved_it(stage, approved, status):
    stage.script(planner={"steps": [FAILS]}, replanner={"steps": [shipping("x")]}, answer="Done.")
    handle = stage.client.submit("Look up the tea", approve_plan=approved)
    if approved:
        handle.approve(handle.wait(60).waiting[0].id)
    assert (handle.wait(60).status, writes(handle)) == (status, [] if approved else ["ship tea"])


def test_a_retry_gives_a_repair_no_authority_and_a_persons_edit_does(stage):
    stage.script(replanner={"steps": [shipping("x")]})
    handle = stage.submit(FAILS, max_replans=1)
    handle.wait(60)
    handle.cancel()
    handle.retry("x")
    assert (handle.wait(60).status, writes(handle)) == ("waiting", [])
    edit_plan(stage.client, handle.id, Patch(steps=[shipping("x")]), None)
    assert (handle.wait(60).status, writes(handle)) == ("completed", ["ship tea"])


def test_a_step_whose_write_is_under_way_cannot_be_changed(stage):
    reworded = {"steps": [step("e", "export", args={"name": "again"}), step("x")]}
    stage.script(
        replanner=lambda request: {"steps": [step("x")]} if "in progress, so" in request.text else reworded
    )
    handle = stage.submit(step("e", "export", args={"name": "once"}), held("x", then_fail=True))
    until(lambda: handle.get().steps and handle.step("e").waits_for, "the callback to be awaited")
    with pytest.raises(goalq.InvalidPlan, match="in progress"):
        edit_plan(stage.client, handle.id, Patch(remove=["e"]), None)
    until_held(handle, "x")
    release(handle, "x")
    until(lambda: handle.get().replans, "the repair")
    stage.client.signal(f"export:{handle.id}", "ready")
    assert (handle.wait(60).status, writes(handle)) == ("completed", ["export once"])
