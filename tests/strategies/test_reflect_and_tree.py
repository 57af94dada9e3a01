"""`reflect` and `tree`: the strategies in which work is judged, and may be thrown away."""

import pytest
from celery.signals import before_task_publish

import goalq
from bench import game24
from goalq.testing import call
from tests.strategies.scripts import CASES, after, thoughts
from tests.workers.harness import done, task


@goalq.tool(effect="read")
def letters(path: list[str]) -> list[str]:
    """Propose next letters."""
    return ["a", "b", "b", "c", "d"]


@goalq.tool(effect="read")
def likeness(path: list[str], context: dict[str, float]) -> dict:
    """Score a path as the goal's context says."""
    score = context.get("".join(path), 0.1)
    if score < 0:
        raise ValueError("cannot judge it")
    return {"score": score, "solved": score == 1}


@goalq.tool(effect="read")
def short(candidate: str) -> dict:
    """Judge a draft."""
    return {"accept": len(candidate) < 6, "feedback": f"{len(candidate)} letters are too many"}


MORE_TOOLS = (letters, likeness, short, game24.propose, game24.evaluate)
SETTINGS = {"tables": {"roles": {"evaluator": {"model": "judge"}, "proposer": {"temperature": 1.2}}}}
BY_CODE = {"proposer": "letters", "evaluator": "likeness"}


def run(stage, strategy, context=None, **options):
    fields = {"strategy": strategy, "strategy_options": options, "context": context, "max_replans": 0}
    return stage.client.submit("A test goal", **fields).wait(60)


def run_case(stage, name):
    stage.script(**CASES[name].roles)
    return stage.client.submit(**CASES[name].fields).wait(60)


@pytest.mark.parametrize(
    ("accept", "options", "critiques"), [(True, {}, 1), (False, {}, 3), (False, {"rounds": 1}, 1)]
)
def test_reflect_stops_when_the_critic_accepts_or_after_its_rounds(stage, accept, options, critiques):
    stage.script(generator=lambda request: request.step, critic={"accept": accept, "feedback": "Too vague"})
    goal = run(stage, "reflect", **options)
    drafts = critiques + (not accept)
    assert (goal.answer, len(stage.calls(goal, "critic"))) == (f"reflect:draft{drafts}", critiques)
    assert ["Too vague" in r.text for r in stage.calls(goal, "generator")] == [False] + [True] * (drafts - 1)


def test_the_critic_can_be_the_users_own(stage):
    stage.script(generator=lambda request: "brief" if "9 letters are" in request.text else "very long")
    goal = run(stage, "reflect", evaluator="short")
    assert (goal.answer, len(stage.calls(goal))) == ("brief", 2)


def test_each_role_has_its_own_model_and_temperature(stage):
    calls = [request for name in ("reflect", "lats") for request in stage.calls(run_case(stage, name))]
    assert {(r.role, r.body["model"], r.body.get("temperature")) for r in calls} == {
        ("generator", "scripted", 0.7),
        ("critic", "scripted", 0),
        ("proposer", "scripted", 1.2),
        ("evaluator", "judge", 0),
        ("reflector", "scripted", 0.2),
        ("step", "scripted", None),
    }


@pytest.mark.parametrize(("strategy", "sent"), [("reflect", []), ("tree", ["tree:finish1"])])
def test_work_that_may_be_thrown_away_can_only_read(stage, strategy, sent):
    def emailing(reply):
        return lambda request: reply if request.turn else [call("email", to="ann"), call("echo")]

    replies = {"generator": "draft", "critic": {"accept": True}, "proposer": ["a"], "step": "done"}
    replies["evaluator"] = {"score": 1, "solved": True}
    stage.script(**{role: emailing(reply) for role, reply in replies.items()})
    goal = run(stage, strategy)
    assert (goal.status, done(goal, "email ann")) == ("completed", sent)
    for request in stage.calls(goal):
        assert ("email" in request.tools) == (request.role == "step")
        assert ("echo" in request.tools) == (request.role not in ("critic", "evaluator"))


def test_each_round_of_a_tree_is_a_chord_whose_body_is_the_step(stage):
    bodies = {}

    def record(body, **_):
        _, ids, links = body
        if links["chord"]:
            bodies[ids["step"]] = links["chord"]["kwargs"].get("step")

    before_task_publish.connect(record)
    try:
        goal = run_case(stage, "tree")
    finally:
        before_task_publish.disconnect(record)
    # A round of one part is a chain: the first proposal, and the part that follows the best path.
    rounds = [step.id for step in goal.steps[2:-1]]
    assert (len(rounds), bodies) == (3 + 2 + 6, dict.fromkeys(rounds, "tree"))


def test_by_default_a_tree_has_depth_two_three_branches_and_a_beam_of_two(stage):
    stage.script(proposer=list("abcde"), evaluator=lambda r: {"score": ord(thoughts(r)[-1]) / 100}, step="ok")
    goal = run(stage, "tree")
    judged = sorted(thoughts(request) for request in stage.calls(goal, "evaluator"))
    assert judged == ["a", "b", "ba", "bb", "bc", "c", "ca", "cb", "cc"]
    assert '["c","c"]' in stage.calls(goal, "step")[0].text


@pytest.mark.parametrize(
    ("options", "path"),
    [({"beam": 1}, "aa"), ({"beam": 2}, "bc"), ({"beam": 1, "policy": "lats"}, "bc"), ({"depth": 1}, "a")],
)
def test_a_search_by_the_users_own_code_calls_no_model(stage, options, path):
    goal = run(stage, "tree", {"a": 0.9, "b": 0.8, "bc": 1}, **BY_CODE, **options)
    assert (goal.answer, stage.calls(goal)) == (list(path), [])


@pytest.mark.parametrize(("exploration", "path"), [(0, "aaa"), (5, "aa")])
def test_lats_weighs_a_branchs_value_against_how_often_it_was_tried(stage, exploration, path):
    options = {"policy": "lats", "beam": 1, "depth": 3, "rounds": 3, "exploration": exploration}
    assert run(stage, "tree", {"a": 0.9, "b": 0.8, "aa": 0.9}, **BY_CODE, **options).answer == list(path)


def test_lats_tells_the_proposer_what_it_learned_from_a_dead_end(stage):
    proposals = stage.calls(run_case(stage, "lats"), "proposer")
    assert [(thoughts(r, "Thoughts so far"), after("Lessons from dead ends", r)) for r in proposals] == [
        ("", "[]"),
        ("a", "[]"),
        ("b", '["Nothing follows from aa."]'),
    ]


def test_a_failed_branch_is_only_lost_unless_all_fail(stage):
    assert run(stage, "tree", {"a": -1, "bc": 1}, **BY_CODE).answer == ["b", "c"]
    goal = run(stage, "tree", dict.fromkeys("abc", -1), **BY_CODE)
    assert goal.step("tree").error_code == "search_failed"
    assert "cannot judge it" in goal.error


@pytest.mark.parametrize(("name", "cause"), [("likenes", "'likeness'"), ("email", "must be a read tool")])
def test_an_evaluator_that_will_not_do_is_refused_before_any_call(stage, name, cause):
    in_step = task("a", strategy="tree", strategy_options={"evaluator": name})
    for goal in (run(stage, "tree", evaluator=name), stage.run(in_step)):
        assert (goal.status, stage.calls(goal)) == ("failed", [])
        assert cause in goal.error


@pytest.mark.parametrize(("numbers", "solved"), [([3, 3, 8, 8], True), ([1, 1, 1, 1], False)])
def test_the_game_of_24_is_solved_only_where_it_can_be(stage, numbers, solved):
    assert game24.search(stage.client, {"beam": 1}, {"numbers": numbers, "seed": 0, "noise": 0})[0] == solved


@pytest.mark.parametrize(("move", "cause"), [("3 * 8 = 25", "is false"), ("4 * 6 = 24", "not in list")])
def test_the_game_of_24_refuses_a_false_move(move, cause):
    with pytest.raises(ValueError, match=cause):
        game24.play([3, 8], [move])
