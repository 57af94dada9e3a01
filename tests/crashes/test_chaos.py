"""The short chaos run passes, and fails once a safeguard is taken out."""

import pytest

from bench.chaos import audit, mutants, report
from bench.chaos.leases import Leases
from bench.chaos.run import SHORT, Findings, run
from tests.strategies.scripts import CASES

pytestmark = pytest.mark.timeout(400)


def test_the_short_chaos_run_breaks_no_rule(tmp_path):
    findings = run(SHORT, tmp_path, seed=1)
    assert findings.breaches == []
    assert report.shortfalls(findings, SHORT) == []
    assert set(findings.kinds) == {
        *CASES,
        "planned",
        "corrected plan",
        "replan",
        "approvals and code",
        "changing tools",
        "waits",
        "undo and keys",
        "a capped total",
    }


@pytest.mark.parametrize("mutant", mutants.CRASH_MUTANTS)
def test_the_run_fails_without_a_safeguard(mutant, tmp_path):
    broken = {breach.rule for breach in run(SHORT, tmp_path, seed=1, mutant=mutant).breaches}
    assert broken - {audit.DIED}


@pytest.mark.parametrize(
    "mutant",
    mutants.DEPLOY_MUTANTS
    | mutants.WAIT_MUTANTS
    | mutants.UNDO_MUTANTS
    | mutants.CODE_MUTANTS
    | mutants.GATE_MUTANTS,
)
def test_a_mutant_that_takes_too_long_to_run_here_still_applies(mutant):
    assert mutants.check(mutant).text in mutants.MUTANTS[mutant].source


def test_a_mutant_that_no_longer_applies_is_an_error(monkeypatch, tmp_path):
    monkeypatch.setitem(mutants.MUTANTS, "stale", mutants.Mutant("claim", "words that are gone", ""))
    with pytest.raises(LookupError, match="no longer applies"):
        run(SHORT, tmp_path, seed=1, mutant="stale")


def test_a_run_that_injected_nothing_is_no_pass():
    assert "workers killed with kill -9: 0, and it needs 4" in report.shortfalls(Findings(), SHORT)


@pytest.mark.parametrize(
    ("second_claim", "write", "stale"),
    [
        pytest.param((3, 4), (5, 6), True, id="sent after the job was claimed again"),
        pytest.param((3, 4), (2.5, 6), False, id="sent before, and noted late"),
        pytest.param((0, 4), (5, 6), False, id="the other claim may have been the earlier one"),
    ],
)
def test_a_write_is_stale_only_if_the_order_is_certain(second_claim, write, stale):
    leases = Leases()
    assert not leases.is_stale("goal", "job", "first", 1, 2)
    assert not leases.is_stale("goal", "job", "second", *second_claim)
    assert leases.is_stale("goal", "job", "first", *write) is stale
    assert not leases.is_stale("goal", "job", "second", 7, 8)
    assert not leases.is_stale("goal", "other job", "first", 7, 8)
