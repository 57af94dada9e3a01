"""A planner whose reply stays open until a test lets it go on."""

import json
import threading


class Writer:
    """A planner's reply that stops after `first`, and goes on with `rest` when it is told to."""

    def __init__(self, first, rest=(), opening='{"needs":"a \\"fact\\"","steps":['):
        self.start = opening + ",".join(json.dumps(part, ensure_ascii=False) for part in first)
        self.end = "".join(f",{json.dumps(part)}" for part in rest) + "]}"
        self.go_on = threading.Event()

    def __call__(self, request):
        yield from (self.start[at : at + 7] for at in range(0, len(self.start), 7))
        assert self.go_on.wait(60)
        yield self.end


def in_turn(*scripts):
    left = iter(scripts)
    return lambda request: next(left)(request)


def start(stage, planner, fields=None, **roles):
    stage.script(planner=planner, **{"answer": "joined", **roles})
    return stage.client.submit("A test goal", **(fields or {}))
