"""The scripted model of a run, which writes each call to the ledger."""

import hashlib
import json
import random
import re
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Any

from bench.chaos.goals import Errand
from bench.chaos.ledger import Ledger
from bench.chaos.owner import Owner
from goalq.serialization.json_codec import as_text
from goalq.testing.scripted_model.protocol import Raw, Request, response_to

MODEL = "model"
KEY_PREFIX = "sk-chaos-worker-"


class Witness:
    """A reply's receipt is its count of completion tokens, which the store keeps with it."""

    def __init__(self, ledger: Ledger, owner: Owner, seconds: float) -> None:
        self._ledger, self._owner, self._seconds = ledger, owner, seconds
        self._receipts = count(1)

    def __call__(self, request: Request) -> Raw:
        receipt, goal = next(self._receipts), request.goal_id or ""
        prompt = json.dumps([request.role, request.step, request.messages])
        entry = {
            "worker": request.headers["Authorization"].partition(KEY_PREFIX)[2],
            "goal": goal,
            "step": request.step or "",
            "name": MODEL,
            "key": hashlib.sha256(prompt.encode()).hexdigest()[:16],
            "receipt": str(receipt),
        }
        self._ledger.write("began", **entry)
        time.sleep(random.uniform(0.5, 1.5) * self._seconds)
        self._ledger.write("ended", **entry)
        return _stamped(response_to(request, self._reply(request, self._owner.errands[goal])), receipt)

    def _reply(self, request: Request, errand: Errand) -> Any:
        if request.role == "replanner" and (
            "source is gone" not in request.text or "died three times" in request.text
        ):
            return {"give_up": "No failure like this was planned."}
        try:
            return errand.reply(request)
        except (LookupError, TypeError, ValueError) as error:
            asked = f"a {request.role} call for {request.step} that makes no sense: {error!r}"
            self._owner.surprises.append(f"Goal {request.goal_id} ({errand.kind}) made {asked}")
            return Raw(400, {"error": {"message": "The script has no reply to this."}})


def _stamped(response: Raw, receipt: int) -> Raw:
    """The total is stamped too, or goalq would take the larger count that it implies."""

    def stamp(text: Any) -> str:
        return re.sub(r'("(?:completion|total)_tokens":) ?\d+', rf"\g<1>{receipt}", as_text(text))

    body = response.body
    return replace(response, body=map(stamp, body) if isinstance(body, Iterator) else stamp(body))
