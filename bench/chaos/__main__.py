"""Run goals through crashes and deploys, and check an outside ledger. Exits with 1 if it fails."""

import argparse
import random
import shutil
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from bench.chaos import report
from bench.chaos.mutants import DEPLOY_MUTANTS, MUTANTS, POWER_MUTANTS, UNDO_MUTANTS
from bench.chaos.power import run_power_cuts
from bench.chaos.run import DEPLOYS, SHORT, UNDOS, WORKERS, Size, of_goals, run


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.chaos", description=__doc__)
    size = parser.add_mutually_exclusive_group()
    size.add_argument("--goals", type=int, metavar="N", help="at least N goals, with faults in proportion")
    size.add_argument(
        "--long", action="store_const", const=1000, dest="goals", help="the same as --goals 1000"
    )
    size.add_argument("--deploys", action="store_true", help="only deploys and silent connections")
    size.add_argument("--power-cuts", type=int, metavar="N", help="only N simulated power cuts")
    parser.add_argument("--undos", action="store_true", help="only goals with keys and undos")
    parser.add_argument("--faults-of", type=int, metavar="N", help="with --goals: the faults of N goals")
    parser.add_argument(
        "--mutant", choices=MUTANTS, default="", help="take a safeguard out; the run must fail"
    )
    parser.add_argument("--appendfsync", choices=["always", "everysec", "no"], default="always")
    parser.add_argument(
        "--seed", type=int, default=random.randrange(10**6), help="fixes the goals, not timing"
    )
    return parser.parse_args()


def _size(given: argparse.Namespace) -> Size:
    if given.goals:
        size = replace(of_goals(given.faults_of or given.goals), goals=given.goals)
        # The other faults are aimed at calls that such goals do not make.
        return replace(size, undos_only=True, freezes=0, deploys=0) if given.undos else size
    if given.undos or given.mutant in UNDO_MUTANTS:
        return UNDOS
    return DEPLOYS if given.deploys or given.mutant in DEPLOY_MUTANTS else SHORT


def _power_cuts(given: argparse.Namespace, folder: Path) -> int:
    findings = run_power_cuts(given.power_cuts or 1, folder, given.seed, given.mutant)
    counted = {"power_cut": "power cuts", "goals": "goals", "effect": "unsafe effects"}
    counted["found_done"] = "of them found by a person, their result being lost"
    counted["blamed"] = "goals of which three cuts hit one step"
    print(
        f"seed {given.seed}",
        *(f"{findings.counts[kind]:7}  {what}" for kind, what in counted.items()),
        sep="\n",
    )
    for breach in findings.breaches[: report.BREACHES_SHOWN]:
        print(f"BREACH ({breach.rule}) {breach.detail}")
    if findings.breaches:
        print(f"FAILED. The ledger, logs and store are in {folder}")
        return 1
    shutil.rmtree(folder)
    print("PASSED")
    return 0


def main() -> int:
    given = _arguments()
    size, folder = _size(given), Path(tempfile.mkdtemp(prefix="goalq-chaos-"))
    if given.power_cuts or given.mutant in POWER_MUTANTS:
        return _power_cuts(given, folder)
    print(
        f"{WORKERS} workers, a scripted model, appendfsync {given.appendfsync}, seed {given.seed}\n",
        flush=True,
    )
    started = time.monotonic()
    findings = run(size, folder, given.seed, given.mutant, given.appendfsync)
    print(*report.lines(findings, size), sep="\n")
    if findings.breaches or report.shortfalls(findings, size):
        print(
            f"\nFAILED after {time.monotonic() - started:.0f} s. The ledger, logs and store are in {folder}"
        )
        return 1
    print(f"\nPASSED in {time.monotonic() - started:.0f} s")
    if findings.counts["blamed"]:
        print(f"To see how a job came to be hit three times, look in {folder}")
    else:
        shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
