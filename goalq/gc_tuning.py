"""Pauses the garbage collector during large imports, whose objects it would scan repeatedly."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_MANY_MODULES = 20


@contextmanager
def importing(*, freeze: bool = True) -> Iterator[None]:
    """Pause garbage collection, then with `freeze` exclude all objects from later collections."""
    collecting, before = gc.isenabled(), len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if freeze and len(sys.modules) - before >= _MANY_MODULES:
            gc.freeze()
        if collecting:
            gc.enable()
