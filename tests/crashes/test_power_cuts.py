"""A power cut repeats no write and passes no cap, and does once the sync is taken out."""

from bench.chaos import audit, capped
from bench.chaos.power import PLAN, run_power_cuts


def test_a_power_cut_repeats_no_write(tmp_path):
    findings = run_power_cuts(1, tmp_path, seed=1)
    assert findings.breaches == []
    assert findings.counts["effect"] == findings.counts["goals"] * (len(PLAN) + capped.CAP)


def test_without_the_sync_it_does(tmp_path):
    findings = run_power_cuts(1, tmp_path, seed=1, mutant="no-sync")
    assert {breach.rule for breach in findings.breaches} - {capped.PASSED} == {audit.TWICE}
