"""Save a store in this version's format: `python -m tests.formats.save`. Never replace a released one."""

import json
import tempfile
import threading
from pathlib import Path

from celery import Celery
from celery.utils import nodenames

import goalq
from goalq.goal.parse import parse_spec
from goalq.redis_keys import FORMAT_VERSION
from goalq.settings import Settings
from goalq.testing import ScriptedModel, call
from tests.formats import dump
from tests.support.fleet import Fleet
from tests.support.redis_server import RedisServer
from tests.support.waiting import until
from tests.workers.harness import statuses, step, task

HERE = Path(__file__).parent
CENTURY = 100 * 365 * 86400
THREADS = 6
ANONYMOUS = "import socket; socket.gethostname = lambda: 'host'\n"


def echo(id, value, after=(), **args):
    return step(id, after=after, args={"value": value, **args})


def never():
    threading.Event().wait()


def planner(request):
    yield '{"steps":[' + json.dumps(echo("early", 1))
    never()


def react(request):
    return never() if request.turn else call("email", to="bo")


def start_goals(client, model):
    def submit(id, *steps, **fields):
        plan = {"plan": {"steps": list(steps)}} if steps else {}
        return client.enqueue(
            parse_spec({"goal": f"目标 {id}", **plan, **fields}), goal_id=id, idempotency_key=id
        )

    def reaches(handle, **wanted):
        until(lambda: statuses(handle.get()).items() >= wanted.items(), f"{handle.id} to reach {wanted}")

    submit("finished", step("file", "attach"), echo("a", [2**70, []], ["file"]), metadata={"order": 17}).wait(
        60
    )
    submit("waiting", step("mail", "email", args={"to": "al"}, approval=True)).wait(60)
    submit("failed", task("think"), max_model_calls=0).wait(60)
    reaches(submit("drafting"), early="completed")
    submit("thinking", task("think"))
    until(lambda: len(model.calls("step")) == 2)
    cut_off = submit("cut-off", step("mail", "email", args={"to": "cy", "slow": True}))
    until(cut_off.effects)
    chord = [echo("a", 1), echo("b", 2, slow=True), echo("c", ["${a}", "${b}"])]
    reaches(submit("running", *chord), a="completed", b="in_progress")
    # Its slow steps take the last threads, and so its chain and chord stay in the broker.
    slow = [echo(f"slow{n}", n, slow=True) for n in range(THREADS - 4)]
    rest = [echo("x", "x"), echo("y", "${x}"), echo("z", "${y}", [part["id"] for part in slow])]
    reaches(submit("offered", *slow, *rest), slow0="in_progress", slow1="in_progress")
    submit("queued", echo("a", "queued"), priority="high")


def add_the_rest(client, url):
    plan = {"steps": [echo("a", "sent")]}
    with Celery(broker=url, set_as_current=False) as other:
        other.send_task("goalq.submit", kwargs={"goal": "目标", "plan": plan}, queue="goalq", task_id="sent")
    client.schedule("Tell the time", plan=plan, id="nightly", cron="0 3 * * *", timezone="Asia/Shanghai")
    client.save_template("greet", {"params": {"name": {}}, "steps": [echo("a", "${params.name}")]})
    client.add_lesson("茶叶按克计价。")


def main():
    nodenames.gethostname = lambda: "host"
    with (
        tempfile.TemporaryDirectory() as scratch,
        RedisServer(Path(scratch)) as redis,
        ScriptedModel(planner=planner, step=react) as model,
        goalq.Client(settings=Settings(redis_url=redis.url, keep_seconds=CENTURY)) as client,
    ):
        Path(scratch, "sitecustomize.py").write_text(ANONYMOUS)
        env = model.env | {"SAVING_A_STORE": "1", "PYTHONPATH": scratch}
        with Fleet(redis.url, scratch, env, HERE / "tools.py") as fleet:
            fleet.start(THREADS)
            start_goals(client, model)
        add_the_rest(client, redis.url)
        dump.save(client.store.redis, HERE / f"format-{FORMAT_VERSION}.json")


if __name__ == "__main__":
    main()
