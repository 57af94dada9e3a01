"""Generated plans run on tools that fail at random, under a model that always reports success."""

import random
import re
from collections import Counter, defaultdict

import pytest

import goalq
from goalq.testing import call

GOALS = 90
STRATEGIES = ("react", "plan", "auto", "hierarchical", "progressive", "reflect", "tree", "person", "template")
ORDER = re.compile(r"order-\d+")

# What the tools know, and goalq does not: each goal's seed, and the orders that were tried and paid.
cases, tried, paid = {}, defaultdict(Counter), defaultdict(set)


def attempt(order):
    seed = goalq.current_call().metadata["seed"]
    tried[seed][order] += 1
    luck = random.Random(f"{seed} {order} {tried[seed][order]}").random()
    if luck < 0.12:
        raise ValueError("card expired")
    if luck < 0.24:
        return {"refused": True}
    paid[seed].add(order)
    return {"refused": False}


@goalq.tool(failed=lambda result: result["refused"])
def pay(order: str):
    """Pay an order."""
    return attempt(order)


@goalq.tool(effect="idempotent", failed=lambda result: result["refused"])
def credit(order: str):
    """Credit an order."""
    return attempt(order)


MORE_TOOLS = (pay, credit)


class Case:
    def __init__(self, seed):
        self.seed, self.strategy = seed, STRATEGIES[seed % len(STRATEGIES)]
        rng, self.orders = random.Random(seed), []
        self.tool = rng.choice(["pay", "credit"])
        self.steps = [self.step(rng, number) for number in range(rng.randint(1, 4))]
        self.text = f"Case {seed}: settle {', '.join(self.orders)}"

    def step(self, rng, number):
        kind = rng.choice(["tool", "task", "each"])
        orders = [f"order-{len(self.orders) + n}" for n in range(1 if kind == "tool" else 2)]
        self.orders += orders
        work = {
            "tool": {"tool": self.tool, "args": {"order": orders[0]}},
            "task": {"task": f"Settle {' and '.join(orders)}", "retries": rng.randint(0, 1)},
            "each": {"tool": self.tool, "args": {"order": "${item}"}, "for_each": orders},
        }[kind] | ({"min_success": rng.randint(0, 2)} if kind == "each" else {})
        after = [f"s{n}" for n in range(number) if rng.random() < 0.4]
        return {"id": f"s{number}", "depends_on": after, "optional": rng.random() < 0.2, **work}

    def submit(self, client):
        fields = {"metadata": {"seed": self.seed}, "max_replans": 1 + self.seed % 2}
        if self.strategy == "template":
            client.save_template(f"case{self.seed}", {"steps": self.steps})
            return client.submit(self.text, plan=[{"id": "t", "template": f"case{self.seed}"}], **fields)
        if self.strategy == "person":
            return client.submit(self.text, plan=self.steps, **fields)
        if self.seed % 5 == 0:
            fields["output_schema"] = {"type": "string"}
        return client.submit(self.text, strategy=self.strategy, **fields)

    def act(self, request):
        """Try each order of the task once, some with bad arguments, and claim success whatever happens."""
        rng = random.Random(f"{self.seed} {request.step}")
        task = request.text.partition("Your task:")[2].partition("\n\n")[0]
        if request.step != "react" and self.strategy not in ("reflect", "tree"):
            orders = ORDER.findall(task.splitlines()[0] or task.splitlines()[1])
        elif "earlier plan" in task:
            orders = [order for order in self.orders if order not in paid[self.seed] and rng.random() < 0.6]
        else:
            orders = self.orders
        calls = [call(self.tool, **{"order" if rng.random() < 0.9 else "id": order}) for order in orders]
        turns = [calls] if calls and rng.random() < 0.5 else calls
        return turns[request.turn] if request.turn < len(turns) else "All settled."

    def repair(self, request):
        """Retry the failed steps, talk them away, drop them with all that waits, or say nothing usable."""
        failed = re.findall(r'"id":"([^"]+)"', request.text.rpartition("\nFailed:")[2])
        way = random.Random(f"{self.seed} {failed}").choice(["retry", "talk", "drop", "nonsense"])
        own = {step["id"]: step for step in self.steps}
        if way == "retry" and set(failed) <= own.keys():
            return {"steps": [own[name] for name in failed]}
        if way == "drop":
            waiting = re.findall(
                r'"id":"([^"]+)"', request.text.partition("\nPending:")[2].partition("\n\n")[0]
            )
            return {"steps": [{"id": "fine", "task": "Say that all is well"}], "remove": failed + waiting}
        return "Fine." if way == "nonsense" else {"steps": [{"id": n, "task": "Say it went"} for n in failed]}


def script(request):
    case = cases[int(re.findall(r"Case (\d+):", request.text)[0])]
    if request.role in ("step", "generator", "replanner"):
        return case.repair(request) if request.role == "replanner" else case.act(request)
    replies = {
        "planner": {"steps": case.steps},
        "reviser": {"answer": "All settled."},
        "critic": {"accept": True},
        "proposer": ["Pay each"],
        "evaluator": {"score": 1, "solved": True},
    }
    return replies.get(request.role, "All settled.")


def settle(handle):
    """A person approves every repeat and repair, and is no wiser than the model."""
    while not (goal := handle.wait(120)).ended:
        for pending in goal.waiting:
            handle.approve(pending.id)
    return goal


def audit(stage, seeds):
    """Run a goal for each seed. Return how they ended, and those whose report the tools contradict."""
    stage.roles = defaultdict(lambda: script)
    for kept in (cases, tried, paid):
        kept.clear()
    cases.update({seed: Case(seed) for seed in seeds})
    handles = {seed: cases[seed].submit(stage.client) for seed in seeds}
    endings, wrong = Counter(), []
    for seed, handle in handles.items():
        goal, unpaid = settle(handle), set(cases[seed].orders) - paid[seed]
        ending = "partial" if goal.partial and goal.status == "completed" else goal.status
        endings[ending] += 1
        misreported = goal.status == "completed" and bool(goal.missing) != bool(unpaid)
        if misreported or goal.error_code == "internal_error":
            writes = [(write.step, write.args, write.outcome) for write in handle.effects()]
            wrong.append(f"{seed} {cases[seed].strategy}: {unpaid=} {goal.missing=} {goal.error=} {writes=}")
    return endings, wrong


def test_a_goal_is_complete_only_if_the_tools_bear_it_out(stage):
    endings, wrong = audit(stage, range(GOALS))
    assert not wrong, "\n".join(wrong)
    assert min(endings["completed"], endings["partial"]) >= GOALS // 6, endings


@pytest.mark.parametrize(
    ("target", "mutant"),
    [
        ("goalq_workers.job.shortfalls.failed_writes", lambda *_: []),
        ("goalq_planner.answer.failed_writes._two_things", lambda *_: False),
    ],
    ids=["failed writes are ignored", "any later call makes a write good"],
)
def test_the_audit_catches_a_goalq_that_takes_the_models_word(stage, monkeypatch, target, mutant):
    monkeypatch.setattr(target, mutant)
    _, wrong = audit(stage, range(GOALS // 3))
    assert any("goal.missing=[] goal.error=None" in line for line in wrong)
