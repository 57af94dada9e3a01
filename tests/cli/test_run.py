import re
import shlex
import signal
from pathlib import Path

import pytest

from goalq import Client
from goalq.goal.spec import GoalSpec
from goalq.testing import ScriptedModel, call
from goalq_api.cli.goal_flags import SUBMITTED_GOAL
from tests.support.waiting import until

HOLD = ({"id": "a", "tool": "hold"}, {"id": "b", "tool": "echo", "args": {"text": "${a}"}})
REFUND = {"id": "pay", "tool": "refund", "args": {"amount": 30}}


def offered(ran, start):
    """The command that the output offers, as a shell would split it."""
    return shlex.split(re.search(rf"^ *goalq ({start} .*)$", ran.err, re.M)[1])


def test_every_field_of_a_goal_has_a_flag():
    assert set(SUBMITTED_GOAL) == set(GoalSpec.model_fields) - {"goal"}


def test_a_goal_is_planned_replanned_and_reported(goalq, store, tools, use_model):
    plan = {"steps": [{"id": "库存", "tool": "stock"}, {"id": "say", "task": "Say", "depends_on": ["库存"]}]}
    patch = {"steps": [{"id": "库存", "tool": "price", "args": {"item": "茶"}}]}

    def step(request):
        return "还有茶" if request.turn else call("price", item="tea")

    with ScriptedModel(planner=plan, replanner=patch, step=step) as model:
        use_model(model)
        ran = goalq("run", "还有茶吗？", "--tools", tools, "--context", "the shop is in Suzhou")
    assert (ran.status, ran.out) == (0, "还有茶\n")
    assert "Suzhou" in model.calls("planner")[0].text
    assert re.search(r"\d\.\d\ds  Replanned: replaced 库存", ran.err)
    goal_id = re.search(r"Goal (\S+)", ran.err)[1]
    report = goalq("show", goal_id).out
    assert "because 库存 failed: RuntimeError: the warehouse is offline\\x1b[2J" in report
    assert "\x1b" not in ran.err + report + goalq("show", goal_id, "--step", "库存").out
    assert re.search(
        r'call +price\(item="tea"\) \[read\]\nresult +4.5', goalq("show", goal_id, "--step", "say").out
    )
    assert goalq("run", "--resume", goal_id).out == "还有茶\n"


def test_run_takes_its_agents_steps_and_no_other_goal(goalq, store, tools, plan_file):
    plan = plan_file({"id": "a", "tool": "price", "args": {"item": "tea"}, "agent": "clerk"})
    others = [goalq("submit", "--plan", plan, "--queue", queue).out.strip() for queue in ("goalq", "clerks")]
    args = ["run", "--plan", plan, "--tools", tools, "--json", "--idempotency-key", "order-17"]
    first, again = goalq(*args), goalq(*args)
    assert (first.status, first.json["answer"]) == (0, 4.5)
    assert again.json == first.json
    assert [goalq("show", other, "--json").json["status"] for other in others] == ["queued", "queued"]


def test_a_waiting_goal_goes_on_by_the_commands_that_it_prints(goalq, redis_url, tools, plan_file):
    where = ["--redis-url", redis_url, "--tenant", "my shop"]
    waiting = goalq("run", "--plan", plan_file(REFUND), "--tools", tools, *where)
    assert (waiting.status, waiting.out) == (3, "")
    assert 'refund({"amount": 30})' in waiting.err
    approve, goal_id = offered(waiting, "approve"), offered(waiting, "approve")[1]
    assert goalq(*approve, "--args", '{"amount": 20}').status == 0
    assert goalq(*approve).status == 2
    assert "--tools" in goalq("run", "--resume", goal_id, *where).err
    assert goalq(*offered(waiting, "run")).out == "refunded 20\n"
    report = goalq("show", goal_id, *where).out
    assert "pay: refund(amount=20) returned" in report and "receipt.bin" in report
    assert goalq("artifact", goal_id, "receipt.bin", "-o", "saved", *where).status == 0
    assert Path("saved").read_bytes() == b"\xff20"


def test_ctrl_c_drains_and_the_goal_resumes(goalq, spawn, store, tools, plan_file):
    running = spawn("run", "--plan", plan_file(*HOLD), "--tools", tools)
    running.said("calls hold")
    running.popen.send_signal(signal.SIGINT)
    running.said("Draining")
    Path("release").touch()
    stopped = running.end()
    assert (stopped.status, stopped.out) == (3, "")
    assert goalq(*offered(stopped, "run")).out == "released\n"
    assert Path("holding").read_text() == "call\n"


@pytest.mark.parametrize("how", ["kill", "two signals"])
def test_a_run_that_was_cut_off_resumes_from_the_embedded_redis(goalq, spawn, tools, plan_file, how):
    running = spawn("run", "--plan", plan_file(*HOLD), "--tools", tools, "--lease-seconds", 2)
    running.said("calls hold")
    until(Path("holding").exists)
    if how == "kill":
        running.popen.kill()
    else:
        running.popen.terminate()
        running.said("Draining")
        running.popen.terminate()
    stopped = running.end()
    assert stopped.status == (-9 if how == "kill" else 3)
    Path("release").touch()
    goal_id = re.search(r"Goal (\S+)", stopped.err)[1]
    assert goalq("run", "--resume", goal_id, "--tools", tools, "--lease-seconds", 2).out == "released\n"


def test_json_is_alone_on_stdout_whatever_the_tools_and_the_locale(
    spawn, store, tools, plan_file, monkeypatch
):
    monkeypatch.setenv("PYTHONIOENCODING", "latin-1")
    text = "茶 \x1b[2J\x9b[bold]"
    plan = plan_file({"id": "子", "tool": "noisy_child"}, {"id": "b", "tool": "echo", "args": {"text": text}})
    ran = spawn("run", "--plan", plan, "--tools", tools, "--json").end()
    assert (ran.status, ran.json["answer"]) == (0, {"子": None, "b": text})
    assert "child chatter" in ran.err and "tool's chatter" in ran.err and "\x1b" not in ran.err


def test_the_demo_needs_nothing_and_ignores_the_users_settings(spawn, monkeypatch):
    for name in ("OPENAI_BASE_URL", "GOALQ_REDIS_URL", "GOALQ_LEASE_SECONDS", "GOALQ_TOOLS"):
        monkeypatch.setenv(name, "nonsense")
    ran = spawn("demo").end()
    assert ran.status == 0 and "756 yuan" in ran.out
    for told in ("model is scripted", "booking service is down", "Replanned", "136 + 2 * 310"):
        assert told in ran.err
    assert not Path("home").exists()


def test_flags_reach_the_goal(goalq, store, tools, plan_file):
    metadata = ["--metadata", "order=007", "--metadata", '{"vip": true}']
    ran = goalq("run", "--plan", plan_file({"id": "a", "tool": "whose"}), "--tools", tools, *metadata)
    assert ran.json == {"order": "007", "vip": True}
    with Client() as client:
        [goal] = client.list().goals
    assert goal.id in goalq("list", "--metadata", "order=007", "--status", "completed").out
    assert goalq("list", "--metadata", "order=7").out == ""


def test_run_works_without_celerys_event_loop_as_on_windows(goalq, store, plan_file, monkeypatch):
    monkeypatch.setattr("celery.Celery.IS_WINDOWS", True)
    steps = [{"id": name, "tool": "calculator", "args": {"expression": "6 * 7"}} for name in "ab"]
    ran = goalq("run", "Multiply", "--plan", plan_file(steps[0], steps[1] | {"depends_on": ["a"]}))
    assert (ran.status, ran.out.strip()) == (0, "42")


def test_a_goal_with_something_missing_exits_with_4_and_is_listed(goalq, store, tools, plan_file, use_model):
    plan = plan_file({"id": "a", "tool": "echo", "args": {"text": "tea"}, "serves": "tea"})
    with ScriptedModel(answer="Tea.\nMISSING: cake") as model:
        use_model(model)
        ran = goalq("run", "--plan", plan, "--tools", tools)
    assert (ran.status, ran.out, "Missing: cake" in ran.err) == (4, "Tea.\n", True)
    (listed,) = goalq("list", "--status", "partial", "--json").json["goals"]
    assert listed["missing"] == ["cake"]
