"""A worker on real Redis, with tools that keep a ledger and a model whose script each test sets."""

import threading
from collections import defaultdict

import goalq
from tests.support.waiting import until

ledger = defaultdict(list)
gates = defaultdict(threading.Event)


def note(what):
    call = goalq.current_call()
    ledger[call.goal_id].append((what, call.step_id))
    return sum(entry == (what, call.step_id) for entry in ledger[call.goal_id])


@goalq.tool(effect="read")
def echo(value=None):
    """Give the value back."""
    note("echo")
    return value


@goalq.tool(effect="read")
def fail(times: int = 10**6):
    """Fail the first few times."""
    if note("fail") <= times:
        raise ValueError("the source is down")
    return "recovered"


@goalq.tool(effect="read")
def hold(gate: str, then_fail: bool = False):
    """Run until the test opens the gate."""
    note("hold")
    assert gates[goalq.current_call().goal_id, gate].wait(60)
    if then_fail:
        raise ValueError("failed after the gate")
    return gate


@goalq.tool
def email(to: str):
    """Send an email."""
    note(f"email {to}")
    return f"sent to {to}"


@goalq.tool(approval=lambda amount: amount > 100)
def refund(amount: int):
    """Pay money back."""
    note(f"refund {amount}")
    return amount


TOOLS = (echo, fail, hold, email, refund)


def step(id, tool="echo", after=(), **fields):
    return {"id": id, "tool": tool, "depends_on": list(after), **fields}


def task(id, after=(), **fields):
    return {"id": id, "task": f"Do {id}", "depends_on": list(after), **fields}


def held(id, after=(), **args):
    return step(id, "hold", after, args={"gate": id, **args})


def done(handle, what=None):
    """What the goal's tools did, in order; or the steps that did `what`."""
    entries = ledger[handle.id]
    return [name for name, _ in entries] if what is None else [s for name, s in entries if name == what]


def release(handle, gate):
    gates[handle.id, gate].set()


def statuses(goal):
    return {step.id: step.status for step in goal.steps}


def until_status(handle, step_id, status):
    until(lambda: statuses(handle.get()).get(step_id) == status, f"{step_id} to be {status}")


def until_held(handle, *step_ids):
    until(lambda: set(step_ids) <= set(done(handle, "hold")), f"{step_ids} to start")


class Stage:
    def __init__(self):
        self.roles = {}
        self.client = self.model = self.redis = None

    def reply(self, request):
        script = self.roles[request.role]
        return script(request) if callable(script) else script

    def script(self, **roles):
        self.roles = roles

    def submit(self, *steps, **fields):
        return self.client.submit("A test goal", plan={"steps": list(steps)}, **fields)

    def run(self, *steps, **fields):
        return self.submit(*steps, **fields).wait(60)

    def calls(self, goal, role=None):
        return [r for r in self.model.requests if r.goal_id == goal.id and role in (None, r.role)]
