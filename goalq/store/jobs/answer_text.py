"""Writes the text of an answer to a goal's events while a model is still writing it."""

from redis import Redis
from redis.exceptions import ResponseError

from goalq.errors import StoreFull, StoreUnavailable
from goalq.redis_keys import key
from goalq.serialization.json_codec import dumps
from goalq.store.goals.events import ANSWER_DELTA
from goalq.store.jobs.lease import Lease
from goalq.store.store import Store


class AnswerText:
    """The text that one job has streamed. A failed write is no error: the next one starts over.

    The first write is a fenced script. Each later one is a plain XADD under the id that follows the last,
    which Redis refuses if any other event came between. A job that loses its lease causes such an event,
    so the plain write is fenced too, at a quarter of the commands.
    """

    def __init__(self, lease: Lease) -> None:
        self._lease = lease
        self._last_id: str | None = None
        self.text = ""

    def show(self, text: str, *, is_final: bool = False) -> None:
        """Make the events add up to `text`. Only the final text waits for a Redis that is unreachable."""
        if text == self.text and (self._last_id or not text):
            return
        store = self._lease.store if is_final else self._lease.store.with_retry_timeout(0)
        last_id, self._last_id = self._last_id, None
        try:
            if last_id and text.startswith(self.text):
                self._last_id = self._append(store, last_id, text[len(self.text) :])
            self._last_id = self._last_id or self._restart(store, text)
        except (StoreUnavailable, StoreFull):
            text = text or self.text
        self.text = text

    def _append(self, store: Store, last_id: str, more: str) -> str | None:
        goal_id, (time, _, serial) = self._lease.offer.goal, last_id.partition("-")
        next_id = f"{time}-{int(serial) + 1}"

        def append(redis: Redis) -> bool:
            with redis.pipeline(transaction=False) as pipeline:
                fields = {"type": ANSWER_DELTA, "step": "", "data": dumps({"text": more})}
                pipeline.xadd(key("events", goal_id), fields, next_id, nomkstream=True)  # type: ignore[arg-type]
                pipeline.publish(key("changes"), goal_id)
                added = pipeline.execute(raise_on_error=False)[0]
            return added is not None and not isinstance(added, ResponseError)

        return next_id if store.read(append) else None

    def _restart(self, store: Store, text: str) -> str | None:
        reply = store.run("answer_text", self._lease.identity, dumps({"text": text}) if text else "")
        return reply.fields.get("last") if text else None
