"""Loaded by workers: names each boundary that a goal passes, and kills the worker at the one ordered.

A boundary follows each trip to the store and each published message. They are found by watching, so a
new script or message is a new boundary.
"""

import base64
import json
import os
import signal
import threading
from contextlib import suppress
from pathlib import Path

import goalq
from bench.chaos import seams

# The sweeper passes boundaries beside the job's thread. Each death must be for one order.
_passing = threading.Lock()


def passed_file(folder, goal_id):
    return folder / f"{goal_id}.passed"


def order_file(folder, goal_id):
    return folder / f"{goal_id}.order"


def boundaries(folder, goal_id):
    """Those that the goal has passed, each numbered among its like."""
    path = passed_file(folder, goal_id)
    names = path.read_text().splitlines() if path.exists() else []
    return [f"{name} #{names[: index + 1].count(name)}" for index, name in enumerate(names)]


def _pass(goal_id, name):
    folder = Path.cwd()
    order = order_file(folder, goal_id)
    with _passing:
        with passed_file(folder, goal_id).open("a") as file:
            file.write(name + "\n")
        with suppress(FileNotFoundError):
            ordered = order.read_text()
            if ordered.startswith(f"{name} #") and ordered in boundaries(folder, goal_id):
                order.unlink()
                os.kill(os.getpid(), signal.SIGKILL)


def _after_publish(message, send):
    send(message)
    _, ids, _ = json.loads(base64.b64decode(message["body"]))
    _pass(ids["goal"], f"published {message['headers']['task']} {ids.get('step', '')}".strip())


def _after_scripts(writes, reply, _sent):
    scripts, args = "+".join(write.script for write in writes), writes[0].args
    if reply.refused:
        return
    if "goal" in args:
        _pass(args["goal"], f"{args.get('job') or ','.join(args.get('jobs', ()))}: {scripts}")
    else:
        for window in reply.windows:
            _pass(window.goal, f"{window.jobs[0].job}: {scripts}")


@goalq.on_worker_start
def lay_tripwire():
    seams.around_publish(_after_publish)
    seams.after_scripts(_after_scripts)
