"""Does slow imports when a worker starts, so that its first goals need not wait for them."""

import gc
import threading
from functools import cache

from goalq.gc_tuning import importing
from goalq.model.gateway import Gateway


def warm_up(gateway: Gateway) -> None:
    """Load the model SDK and the prices on a background thread."""
    threading.Thread(target=_warm, args=(gateway,), name="goalq-warmup", daemon=True).start()


def _warm(gateway: Gateway) -> None:
    if not gateway.missing():
        with importing():
            gateway.warm()
    _freeze()


@cache
def _freeze() -> None:
    """A full collection would walk all that the imports made, and stop every step for a tenth of a second."""
    gc.freeze()
