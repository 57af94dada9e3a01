"""The speed benchmark runs, and its checks and verdicts can fail. No test here judges a speed."""

import json

import pytest

from bench.speed import tables
from bench.speed.__main__ import main
from bench.speed.graphs import Graph, chains, read_graphs
from bench.speed.measures import MEASURES, growth
from bench.speed.measures.measure import Measure, medians
from bench.speed.measures.model_calls import steady_rate
from bench.speed.options import Options
from bench.speed.stamps import Stamp
from bench.speed.systems.goalq_fleet import GoalqWithModel
from bench.speed.systems.hosted import Hosted
from bench.speed.systems.system import RunFailed
from bench.speed.taking import take_rows
from bench.speed.targets import TARGETS
from bench.speed.timing import check, time_graphs
from tests.support.fleet import ROOT

# No canvas expresses this one exactly.
UNEVEN = Graph("uneven", {"a": [], "b": [], "c": ["a"], "d": ["a", "b"]}, {"a": 1, "b": 4, "c": 5, "d": 1})
CIRCUMSTANCES = {
    "hardware": "h",
    "software": [],
    "commit": "c",
    "date": "d",
    "busy_percent": 0,
    "quick": False,
}


def test_a_run_in_parts_merges_its_figures_and_writes_the_page(tmp_path):
    out, page = tmp_path / "figures.json", tmp_path / "page.md"
    page.write_text(f"Before\n{tables.OPENING}\nStale\n{tables.CLOSING}\nAfter\n")
    for system in ("goalq", "celery"):
        assert main(["--only", "chain", "--systems", system, "--quick", "--out", str(out)]) == 0
    figures = json.loads(out.read_text())
    assert list(figures["chain"]) == ["goalq", "celery"]
    tables.rewrite(page, tables.report(figures))
    text = page.read_text()
    assert text.startswith("Before") and text.endswith("After\n") and "Stale" not in text
    assert f"| goalq | {figures['chain']['goalq']['ms']:.2f} |" in text
    assert "not judged: a quick run" in tables.targets(figures)


def test_a_page_keeps_the_tables_that_were_not_taken_again_under_their_own_date(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"{tables.OPENING}\n{tables.CLOSING}")
    for day, titles in enumerate(["ABC", "AB", "AC"]):
        sections = [f"### {title}\n\n{title}{day}" for title in titles]
        tables.rewrite(page, "\n\n".join([f"Measured on day {day}.", *sections]))
    assert page.read_text().split("\n\n")[1:-1] == [
        *("Measured on day 2.", "### A", "A2", "### C", "C2"),
        *(f"{tables.OLDER}Measured on day 1.", "### B", "B1"),
    ]


def test_task_steps_are_timed_and_a_finished_goal_is_copied():
    with GoalqWithModel(4, 100, lambda: None) as system:
        # Enough to stand clear of Redis's own buffers, which come and go.
        assert growth.fill(system, 400) > 400 * 1000
        assert time_graphs(system, [chains(2)] * 3, together=2).steps == 6
        assert len(system.client.list(status="completed", limit=500).goals) == 3 + 1 + 400


def test_a_peer_that_cannot_start_is_a_row_with_its_reason():
    def missing_peer(name, options):
        with Hosted("absent", "", 1, 100):
            return {}

    [(_, row)] = take_rows(Measure("title", missing_peer, {}, {}), ["dbos"], Options())
    assert "No module named bench.speed.peers.absent" in row["error"]
    assert "DBOS, one process failed." in tables.report({"chain": {"dbos": row}})


def test_rows_take_turns_and_one_that_fails_drops_out():
    order = []

    def timed(name, options):
        order.append(name)
        if order == ["a", "b", "c", "a", "b"]:
            raise RunFailed("It broke.")
        return medians([{"ms": len(order)}] * options.runs(9))

    rows = dict(take_rows(Measure("title", timed, {}, {}, turns=3), ["a", "b", "c"], Options()))
    assert "".join(order) == "abcabcac"
    assert [(rows[name]["ms"], rows[name]["runs"]) for name in "ac"] == [(4, 3), (6, 3)]
    assert rows["b"]["error"] == "RunFailed: It broke."


@pytest.mark.parametrize(
    ("ran", "fault"),
    [
        ("a01 b01 c12", "step d ran 0 times"),
        ("a01 b01 c12 d12 d23", "step d ran 2 times"),
        ("a01 b01 c12 d12 e12", "step e ran 1 times"),
        ("a01 b02 c12 d12", "step d started before b had ended"),
    ],
)
def test_a_wrong_run_gives_no_figure(ran, fault):
    with pytest.raises(RunFailed, match=fault):
        check(UNEVEN, [Stamp(step, int(start), int(end)) for step, start, end in ran.split()])


def test_a_graph_is_ordered_and_scaled_by_its_critical_path(tmp_path):
    steps = [{"id": s, "depends_on": UNEVEN.needs[s], "seconds": UNEVEN.seconds[s]} for s in "dcba"]
    (tmp_path / "graphs.jsonl").write_text(json.dumps({"id": "uneven", "steps": steps}))
    [graph] = read_graphs(tmp_path / "graphs.jsonl")
    assert graph.critical_path() == 6
    assert graph.scaled(3).seconds == {"a": 0.5, "b": 2, "c": 2.5, "d": 0.5}
    assert not graph.is_chain() and chains(3).is_chain()


def test_the_steady_rate_is_not_moved_by_the_ramps():
    stamps = [Stamp("s", start + lag, start + lag + 1) for lag in (0, 0.3, 1.7) for start in range(10)]
    assert steady_rate(stamps, 2) == pytest.approx(3)


@pytest.mark.parametrize(("ms", "verdict", "ahead"), [(1, "met", "none"), (3.1, "**missed**", "bare Celery")])
def test_a_target_is_judged_and_a_winner_named(ms, verdict, ahead):
    figures = {"chain": {"goalq": {"ms": ms, **CIRCUMSTANCES}, "celery": {"ms": 2, **CIRCUMSTANCES}}}
    text = tables.targets(figures)
    assert f"| at most 1.5 | {ms / 2:g} | {verdict} |" in text
    assert "| at most 0.2 |  | not measured |" in text
    assert f"Ahead of goalq: {ahead}." in tables.report(figures)


def test_every_target_names_figures_that_are_measured():
    for path in filter(None, (path for target in TARGETS for path in (target.figure, target.over))):
        measure, row, column = path.split()
        assert row in MEASURES[measure].rows and column in MEASURES[measure].columns, path


def test_the_manual_has_a_place_for_the_figures():
    assert all(tables.around_markers(ROOT / "docs" / "performance.md"))


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("--only chian", "'chian' is not one of"),
        ("--only asynchow", "needs a DATA_FOLDER that holds asynchow_proscript.jsonl"),
        ("--only chain --repeats 0", "at least 1"),
        ("--only chain --out other.txt", "is not a file of this benchmark's figures"),
        ("--only chain --write other.txt", "has no lines"),
        ("--report", "needs --out"),
    ],
)
def test_bad_arguments_are_refused_before_any_measuring(arguments, complaint, tmp_path, capsys):
    (tmp_path / "other.txt").write_text("Something else")
    with pytest.raises(SystemExit):
        main(arguments.split())
    assert complaint in capsys.readouterr().err
