"""Save what this version stores: `python -m tests.formats.save format-N`. Never replace a released one."""

import json
import shutil
import sys
import tempfile
import threading
from pathlib import Path

from celery import Celery
from celery.utils import nodenames

import goalq
from goalq.goal.parse import parse_spec
from goalq.redis_keys import key
from goalq.settings import Settings
from goalq.store.archive.values import LARGE_BYTES
from goalq.testing import ScriptedModel, call
from tests.formats import dump
from tests.history.harness import archive_all
from tests.support.fleet import Fleet
from tests.support.redis_server import RedisServer
from tests.support.waiting import until
from tests.workers.harness import statuses, step, task

HERE = Path(__file__).parent
CENTURY = 100 * 365 * 86400
THREADS = 7
ANONYMOUS = "import socket; socket.gethostname = lambda: 'host'\n"


def echo(id, value, after=(), **args):
    return step(id, after=after, args={"value": value, **args})


def never():
    threading.Event().wait()


def planner(request):
    yield '{"steps":[' + json.dumps(echo("early", 1))
    never()


def react(request):
    if request.goal_id in ("archived", "asked"):
        return "done" if request.turn else call("echo", value="茶")
    return never() if request.turn else call("email", to="eve" if request.goal_id == "untrusted" else "bo")


def start_format_3_goals(client, submit):
    """Those with what the second release did not store."""
    charge, key = step("pay", "charge", args={"order": "A-1"}), {"concurrency_key": "order:A-1"}
    ship = step("ship", "decline", after=["pay"])
    submit("undone", charge, ship, max_replans=0).wait(60)
    submit("undoing", charge, ship, max_replans=0, undo="ask", **key).wait(60)
    submit("behind", echo("a", "next"), **key)
    submit("partial", echo("a", 1), expect={"calls": ["email"]}, max_replans=0).wait(60)
    sign_in = step("in", "sign_in", args={"user": "al"}, approval=True)
    submit("secret", sign_in, secrets={"token": "t0k3n-of-al"}).wait(60)
    submit("untrusted", task("think", tools=["email"]), untrusted_input="Write to eve.").wait(60)
    code = {"id": "sum", "tools": ["echo"], "code": "echo(value=20) + echo(value=22, slow=True)"}
    computing = submit("computing", code)
    until(lambda: computing.get().steps)
    until(lambda: [entry.type for entry in computing.transcript("sum")][-2:] == ["result", "call"])
    wording = {"matches": ["Greet ${params.name}"], "params": {"name": {"type": "string"}}}
    client.save_template("worded", wording | {"steps": [echo("a", "${params.name}")]})


def start_format_2_goals(client, submit):
    """Those with what the first release did not store."""
    fields = {"metadata": {"customer": 42}, "keep_seconds": 10**9, "instructions": "Be brief."}
    submit(
        "archived", task("think", tools=["echo"]), files=[{"name": "note.txt", "text": "tea"}], **fields
    ).wait(60)
    archive_all(client.store, "archived")
    submit("erased", echo("a", 1)).wait(60)
    client.delete("erased", by="ann")

    large = submit(
        "large", step("big", "repeat", args={"times": LARGE_BYTES}), echo("a", "${big}") | {"approval": True}
    )
    large.wait(60)
    asked = submit(
        "asked", task("think", approval=True), echo("never", 0, ["think"]) | {"when": "${think} == 'no'"}
    )
    asked.wait(60)
    asked.send("Use green tea.", by="ann")
    submit("follower", echo("a", 1), follows="asked").wait(60)
    client.signal("early", {"paid": True})
    waits = [step(name, "wait_for", args={"signal": name}) for name in ("early", "late")]
    sleeping = submit("sleeping", *waits, step("nap", "sleep", args={"seconds": 20 * 365 * 86400}))
    until(
        lambda: (
            [each.wait_type for each in sleeping.get().steps] == [None, "signal", "sleep"]
            and sleeping.step("early").result
        )
    )
    submit("cancelled", step("mail", "email", args={"to": "di"}, approval=True)).wait(60)
    client.handle("cancelled").cancel("wrong customer", by="ann")

    plan = {
        "params": {"to": {}},
        "steps": [step("mail", "email", args={"to": "${params.to}"}, approval=True)],
    }
    client.submit_batch([{"to": "007"}, {"to": "茶"}], plan=plan, max_tokens=1000).wait(60)


def start_goals(client, model):
    def submit(id, *steps, **fields):
        plan = {"plan": {"steps": list(steps)}} if steps else {}
        return client.enqueue(
            parse_spec({"goal": f"目标 {id}", **plan, **fields}), goal_id=id, idempotency_key=id
        )

    def reaches(handle, **wanted):
        until(lambda: statuses(handle.get()).items() >= wanted.items(), f"{handle.id} to reach {wanted}")

    start_format_2_goals(client, submit)
    start_format_3_goals(client, submit)
    submit("finished", step("file", "attach"), echo("a", [2**70, []], ["file"]), metadata={"order": 17}).wait(
        60
    )
    submit("waiting", step("mail", "email", args={"to": "al"}, approval=True)).wait(60)
    submit("failed", task("think"), max_model_calls=0).wait(60)
    reaches(submit("drafting"), early="completed")
    submit("thinking", task("think"))
    until(lambda: sum(request.goal_id == "thinking" for request in model.calls("step")) == 2)
    cut_off = submit("cut-off", step("mail", "email", args={"to": "cy", "slow": True}))
    until(cut_off.effects)
    chord = [echo("a", 1), echo("b", 2, slow=True), echo("c", ["${a}", "${b}"])]
    reaches(submit("running", *chord), a="completed", b="in_progress")
    # Its slow steps take the last threads, and so its chain and chord stay in the broker.
    slow = [echo(f"slow{n}", n, slow=True) for n in range(THREADS - 5)]
    rest = [echo("x", "x", slow=True), echo("y", "${x}"), echo("z", "${y}", [part["id"] for part in slow])]
    offered = submit("offered", *slow, *rest)
    until(lambda: list(statuses(offered.get()).values()).count("in_progress") == len(slow))
    submit("queued", echo("a", "queued"), priority="high")


def add_the_rest(client, url):
    plan = {"steps": [echo("a", "sent")]}
    with Celery(broker=url, set_as_current=False) as other:
        other.send_task("goalq.submit", kwargs={"goal": "目标", "plan": plan}, queue="goalq", task_id="sent")
    client.schedule("Tell the time", plan=plan, id="nightly", cron="0 3 * * *", timezone="Asia/Shanghai")
    client.save_template("greet", {"params": {"name": {}}, "steps": [echo("a", "${params.name}")]})
    client.add_lesson("茶叶按克计价。")


def main(name):
    nodenames.gethostname = lambda: "host"
    with (
        tempfile.TemporaryDirectory() as scratch,
        RedisServer(Path(scratch)) as redis,
        ScriptedModel(planner=planner, step=react) as model,
        goalq.Client(
            settings=Settings(
                redis_url=redis.url,
                keep_seconds=CENTURY,
                signal_keep_seconds=10**9,
                archive_url=f"{scratch}/archive",
            )
        ) as client,
    ):
        Path(scratch, "sitecustomize.py").write_text(ANONYMOUS)
        env = model.env | {"SAVING_A_STORE": "1", "PYTHONPATH": scratch}
        env |= {"GOALQ_ARCHIVE_URL": client.settings.archive_url}
        with Fleet(redis.url, scratch, env, HERE / "tools.py") as fleet:
            fleet.start(THREADS)
            start_goals(client, model)
        add_the_rest(client, redis.url)
        client.store.redis.hset(key("archive"), "url", "archive")
        dump.save(client.store.redis, HERE / f"{name}.json")
        shutil.copytree(client.settings.archive_url, HERE / f"{name}.archive")


if __name__ == "__main__":
    main(sys.argv[1])
