from goalq.plan import Plan
from goalq_planner.analysis.critical_path import analyse
from goalq_planner.drawing import mermaid, outline


def task(step_id, needs="", seconds=None, **fields):
    step = {"id": step_id, "task": f"Do {step_id}", "depends_on": list(needs)}
    return {**step, "estimated_seconds": seconds, **fields}


def analysed(*steps):
    return analyse(Plan(steps=steps))


def test_the_critical_path_is_exact_and_follows_time_not_length():
    found = analysed(task("e", "bd", 0.2), task("b", "", 0.1), task("c", "", 0.03), task("d", "c", 0.03))
    assert (found.critical_path, found.critical_path_seconds, found.total_seconds) == (["b", "e"], 0.3, 0.36)
    assert (found.step_count, found.depth, found.width, found.parallelism) == (4, 3, 2, 1.2)


def test_without_estimates_steps_are_counted():
    found = analysed(task("a"), task("b", task="Use ${a}"), task("stray"))
    assert (found.critical_path, found.critical_path_seconds, found.parallelism) == (["a", "b"], None, 1.5)
    assert (found.feeds_nothing, found.unestimated) == (["stray"], ["a", "b", "stray"])


def test_single_points_of_failure_stop_every_last_step():
    steps = [task("a"), task("o", optional=True), task("s"), task("m", "ao", soft_depends_on=["s"])]
    found = analysed(*steps, task("p"), task("x", "mp"), task("y", "m"))
    assert found.single_points_of_failure == ["a", "m"]


def test_granularity():
    assert analysed(task("a"), task("b", "a")).granularity == []
    [twice] = analysed(task("a"), task("b", task="Do a")).granularity
    assert "2 times: a, b" in twice
    [heavy] = analysed(task("a", "", 1), task("b", "", 90), task("c", "ab", 1)).granularity
    assert heavy.endswith(": b.")
    [long] = analysed(task("a", task="word " * 300)).granularity
    assert "expand" in long


def test_only_model_work_is_estimated():
    tools = [{"id": "a", "tool": "t"}, {"id": "b", "tool": "t"}]
    free = analysed(*tools).estimate
    assert (free.model_calls, free.prompt_tokens, free.completion_tokens) == (0, 0, 0)
    paid = analysed(*tools, task("c", "a")).estimate
    assert (paid.model_calls, paid.prompt_tokens, paid.completion_tokens) == (3, 2 * 701 + 900, 600)
    assert analysed(tools[0], task("c", for_each="${a}")).estimate.model_calls == 20


def test_a_chain_of_5000_steps():
    found = analysed(*(task(f"s{n}", [f"s{n - 1}"] if n else [], 0.1) for n in range(5000)))
    assert (len(found.critical_path), found.critical_path_seconds) == (5000, 500)
    assert "one after another" in found.granularity[0]


DRAWN = Plan(
    steps=[
        {"id": "end", "tool": "notify", "args": {"x": "${茶}"}, "soft_depends_on": ["b"], "approval": True},
        task("茶"),
        task("b", task='Say "<hi>"\n\x1b[2J'),
    ]
)


def test_mermaid_keeps_ids_and_text_out_of_its_syntax():
    assert mermaid(DRAWN).splitlines() == [
        "flowchart TD",
        '    s1[["end: notify() (approval)"]]',
        '    s2["茶: Do 茶"]',
        '    s3["b: Say #34;#60;hi#62;#34;  [2J"]',
        "    s3 -.-> s1",
        "    s2 --> s1",
    ]


def test_outline():
    assert outline(DRAWN) == [
        "1 ┬ 茶: Do 茶",
        '  └ b: Say "<hi>"  [2J',
        "2 ─ end: notify() (approval)  <- b (soft), 茶",
    ]
