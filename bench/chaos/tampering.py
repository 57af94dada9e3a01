"""Loaded by each worker of a chaos run: drops and duplicates its messages, and applies the mutant."""

import os
import random
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from uuid import uuid4

import goalq
from bench.chaos import ledger, mutants, seams
from goalq.errors import GoalqError
from goalq.store.scripting.scripts import Write
from goalq.store.store import Reply

DROPPED, DUPLICATED = 0.03, 0.25
# A copy follows at once, while the job runs, or when its goal has moved on.
COPY_SECONDS = (0, 0.3, 1, 3)


@goalq.on_worker_start
def tamper() -> None:
    seams.around_publish(_deliver_badly)
    seams.after_scripts(_note_write)
    if mutant := os.environ.get(mutants.VARIABLE):
        mutants.apply(mutant)


def _deliver_badly(message: seams.Message, send: Callable[[seams.Message], None]) -> None:
    luck = random.random()
    if luck < DROPPED:
        return ledger.write_as_worker("dropped")
    send(message)
    if luck < DROPPED + DUPLICATED:
        delay = random.uniform(0, random.choice(COPY_SECONDS))
        threading.Timer(delay, _send_copy, (message, send)).start()
    return None


def _send_copy(message: seams.Message, send: Callable[[seams.Message], None]) -> None:
    with suppress(GoalqError):
        send({**message, "properties": {**message["properties"], "delivery_tag": str(uuid4())}})
        ledger.write_as_worker("duplicated")


def _note_write(writes: Sequence[Write], reply: Reply, sent: float) -> None:
    script, args, _ = writes[0]
    if script == "renew":
        ledger.write_as_worker("renewed")
    elif reply.refused == "lost":
        ledger.write_as_worker("fenced")
    elif not reply.refused and {"goal", "job", "token"} <= args.keys():
        ledger.write_as_worker("wrote", goal=args["goal"], step=args["job"], key=args["token"], sent=sent)
