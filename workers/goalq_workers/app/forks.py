"""Gives a process that a tool forks, as `multiprocessing` does, the default signal handlers.

With the worker's handlers the child would survive `terminate()`, and a second signal would make it give
up the leases of its parent.
"""

import os
import signal
import threading
from functools import cache

_DEFAULTS = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}
_WORKER_PACKAGES = ("goalq_api.", "celery.")
_forking = threading.local()


@cache
def reset_signals_in_children() -> None:
    """Apply to every later fork of this process."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_block, after_in_parent=_unblock, after_in_child=_reset)


def _block() -> None:
    """A signal that reached the child before `_reset` would be lost."""
    _forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, _DEFAULTS)


def _unblock() -> None:
    signal.pthread_sigmask(signal.SIG_SETMASK, _forking.mask)


def _reset() -> None:
    for number, default in _DEFAULTS.items():
        if (getattr(signal.getsignal(number), "__module__", None) or "").startswith(_WORKER_PACKAGES):
            signal.signal(number, default)  # type: ignore[arg-type]
    _unblock()
