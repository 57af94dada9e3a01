import pytest

import goalq
from goalq.errors import SetupError
from goalq.settings import Settings
from goalq.testing import call
from goalq_workers.tools.loading import load_toolbox
from tests.strategies import clinic
from tests.support.fleet import Fleet
from tests.workers.harness import done, step, task

writer = goalq.Agent(
    name="writer",
    description="Writes prose",
    instructions="Write like a poet.",
    tools=["echo", "fail"],
    model="poet",
    temperature=1.1,
)
clerk = goalq.Agent(name="clerk", tools=["email"])
DOCTOR = {"description": "看病", "tools": ["scan"], "model": "medic", "temperature": 0.1, "queue": "clinic"}

MORE_TOOLS = (writer, clerk)
SETTINGS = {
    "tables": {"agents": {"doctor": DOCTOR}, "roles": {"step": {"model": "plain", "temperature": 0.3}}}
}


def voice(request):
    return (
        request.body["model"],
        request.body["temperature"],
        sorted(set(request.tools) - {"give_up", "run_code"}),
    )


def test_the_planner_assigns_steps_to_agents_and_is_corrected_for_an_unknown_one(stage):
    def planner(request):
        return {
            "steps": [task("a", agent="writer" if "unknown agent 'writter'" in request.text else "writter")]
        }

    stage.script(planner=planner, step="a poem")
    goal = stage.client.submit("Write a poem").wait(60)
    first, _, writing = stage.calls(goal)
    assert "writer: Writes prose" in first.text
    assert "doctor: 看病" in first.text
    assert "Write like a poet." in writing.messages[0]["content"]
    assert voice(writing) == ("poet", 1.1, ["echo", "fail"])


def test_what_an_agent_leaves_unset_is_the_step_roles(stage):
    stage.script(step="done")
    assert voice(stage.calls(stage.run(task("a", agent="clerk")))[0]) == ("plain", 0.3, ["email"])


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (task("a", agent="writter"), "unknown agent 'writter'. Did you mean 'writer'?"),
        (step("a", "email", args={"to": "ann"}, agent="writer"), "its agent 'writer' may not use"),
    ],
)
def test_a_plan_must_fit_the_agents(stage, written, cause):
    goal = stage.run(step("first"), written)
    assert (goal.error_code, done(goal)) == ("invalid_plan", [])
    assert cause in goal.error


def test_an_agent_cannot_reach_other_tools_itself_or_by_way_of_its_children(stage):
    def planner(request):
        sneaky = step("x", "email", args={"to": "ann"}, agent="clerk")
        return {"steps": [task("x", agent="clerk") if "Faults" in request.text else sneaky]}

    stage.script(planner=planner, step=lambda r: r.observations[0] if r.turn else call("email", to="ann"))
    goal = stage.run(task("a", agent="writer", expand=True))
    assert (done(goal), goal.step("a:x").agent) == ([], "writer")
    assert "There is no tool 'email' here" in goal.answer


def test_an_agent_drafts_at_its_own_temperature_and_is_judged_coldly(stage):
    stage.script(generator="a poem", critic={"accept": True})
    goal = stage.run(task("a", agent="writer", strategy="reflect"))
    assert [voice(r) for r in stage.calls(goal)] == [("poet", 1.1, ["echo", "fail"]), ("poet", 0, [])]


def test_a_fallback_can_hand_an_item_to_another_agent(stage):
    fallback = {"tool": "email", "args": {"to": "${item}"}, "agent": "clerk"}
    each = step("each", "fail", agent="writer", for_each="${list}", fallback=fallback)
    assert stage.run(step("list", args={"value": ["ann"]}), each).answer == ["sent to ann"]


def test_an_agents_steps_and_their_children_run_on_the_workers_of_its_queue(stage, tmp_path):
    (tmp_path / "goalq.toml").write_text(
        '[agents.doctor]\ntools = ["scan"]\nmodel = "medic"\ntemperature = 0.1\nqueue = "clinic"\n'
    )
    stage.script(step=lambda request: request.observations[0] if request.turn else call("scan"))
    with Fleet(stage.redis.url, tmp_path, stage.model.env, clinic.__file__) as fleet:
        pid = fleet.start(queues=["clinic"]).pid
        goal = stage.run(
            step("list", args={"value": [1, 2]}),
            task("ask", agent="doctor"),
            step("each", "scan", agent="doctor", for_each="${list}"),
            step("z", args={"value": ["${ask}", "${each}"]}),
        )
    assert (goal.answer, done(goal, "echo")) == ([str(pid), [pid, pid]], ["list", "z"])
    assert voice(stage.calls(goal)[0]) == ("medic", 0.1, ["scan"])


@pytest.mark.parametrize(
    ("table", "cause"),
    [({"temprature": 1}, "agents.writer.temprature"), ({"temperature": -1}, "agents.writer.temperature")],
)
def test_a_faulty_agent_in_the_file_is_named(table, cause):
    with pytest.raises(SetupError, match=cause), load_toolbox(Settings(tables={"agents": {"writer": table}})):
        pass


def test_a_worker_warns_of_an_agents_tool_that_it_lacks(caplog):
    with load_toolbox(Settings(), [clinic.scan, goalq.Agent(name="nurse", tools=["scann"])]):
        assert "'scann' that is not loaded here. Did you mean 'scan'?" in caplog.text
