"""Loaded by the workers of a run with power cuts: notes how much of a file each sync has covered."""

import os
import stat

import goalq
from bench.chaos import ledger, mutants

_fsync = os.fsync


def _noted(descriptor: int) -> None:
    before = os.fstat(descriptor)
    _fsync(descriptor)
    if stat.S_ISREG(before.st_mode):
        ledger.write_as_worker("synced", key=str(before.st_size))


@goalq.on_worker_start
def watch_syncs() -> None:
    os.fsync = _noted
    if mutant := os.environ.get(mutants.VARIABLE):
        mutants.apply(mutant)
