"""`check`, `plan` and `doctor`."""

from pathlib import Path

from goalq.testing import Raw, ScriptedModel, call

STEPS = [
    {"id": "a", "tool": "price", "args": {"item": "茶"}, "estimated_seconds": 2},
    {"id": "b", "tool": "price", "args": {"item": "milk"}, "estimated_seconds": 0.5},
    {"id": "c", "tool": "echo", "args": {"text": "${a} and ${b}"}, "estimated_seconds": 1},
]


def test_check_judges_a_sound_plan_without_redis(goalq, plan_file):
    ran = goalq("check", plan_file(*STEPS), "--json")
    assert (ran.status, ran.json["valid"], ran.json["faults"]) == (0, True, [])
    assert ran.json["critical_path_seconds"] == 3 and "not checked" in ran.err
    assert "a > c (3 s)" in goalq("check", "plan.json").out
    assert goalq("check", "plan.json", "--mermaid").out.startswith("flowchart TD\n")
    assert not Path("home").exists()


def test_check_knows_tools_only_when_given_them(goalq, plan_file, tools):
    plan = plan_file({"id": "a", "tool": "ask_user", "args": {"question": "Why?"}})
    assert goalq("check", plan).status == 0
    assert goalq("check", plan, "--tools", tools, "--ask-user").status == 0
    ran = goalq("check", plan, "--tools", tools, "--json")
    assert (ran.status, ran.json["valid"]) == (1, False)
    assert [(fault["kind"], fault["step"]) for fault in ran.json["faults"]] == [("unknown_tool", "a")]


def test_a_plan_is_made_without_redis_and_can_be_run(goalq, tools, use_model):
    replies = iter([Raw(429, {"error": {"message": "Slow down"}}, {"Retry-After": "0"}), {"steps": STEPS}])
    with ScriptedModel(planner=lambda _: next(replies)) as model:
        use_model(model)
        made = goalq("plan", "茶和牛奶多少钱？", "--tools", tools)
    assert made.status == 0 and "Critical path" in made.err and "chatter" not in made.err
    assert not Path("home").exists()
    Path("saved.json").write_text(made.out, encoding="utf-8")
    goal = goalq("run", "--plan", "saved.json", "--tools", tools, "--json").json
    assert (goal["goal"], goal["answer"]) == ("茶和牛奶多少钱？", "4.5 and 3.0")


def test_doctor_says_what_to_change(goalq, store, redis_server, use_model):
    redis_server.client.config_set("appendonly", "no")
    ran = goalq("doctor", "--tools", "absent.py")
    assert ran.status == 2
    for advice in ("appendonly", "goalq worker", "absent.py", "GOALQ_MODEL"):
        assert advice in ran.out

    def reply(request):
        return call("get_weather", city="Paris") if request.tools else {"seat_of_government": "Paris"}

    with ScriptedModel(reply) as model:
        use_model(model)
        ran = goalq("doctor", "--json")
    checks = [finding["check"] for finding in ran.json["findings"] if finding["ok"]]
    assert (ran.status, checks) == (
        0,
        ["Redis", "disk", "workers", "tools", "key", "model", "tool calling", "JSON schemas"],
    )


def test_check_knows_the_agents_of_the_config_file(goalq, plan_file):
    Path("goalq.toml").write_text('[agents.writer]\ndescription = "Writes"\n')
    ran = goalq("check", plan_file({"id": "a", "task": "Write", "agent": "writter"}))
    assert (ran.status, "'writer'" in ran.out) == (1, True)
