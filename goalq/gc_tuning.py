"""Large imports without the garbage collector, which would walk all that they make again and again."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_MANY_MODULES = 20


@contextmanager
def importing() -> Iterator[None]:
    """What the imports made is then left out of later collections, which stop every thread."""
    collecting, before = gc.isenabled(), len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) - before >= _MANY_MODULES:
            gc.freeze()
        if collecting:
            gc.enable()
