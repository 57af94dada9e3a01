"""Each mistake gets one clear message and the status 2, and enqueues nothing."""

import socket
from pathlib import Path

import pytest

from goalq import Client
from goalq.testing import ScriptedModel
from tests.support.waiting import free_port

BOMB = "a0: &a0 [xxxxxxxxxx]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12))


def assert_refused(ran, *words):
    assert (ran.status, ran.out) == (2, "")
    assert ran.err.count("Error: ") == 1 and "Traceback" not in ran.err
    assert [word for word in words if word not in ran.err] == []


def test_a_missing_key(spawn, store, monkeypatch):
    monkeypatch.setenv("GOALQ_MODEL", "some-model")
    assert_refused(spawn("run", "Buy tea").end(), "OPENAI_API_KEY")
    with Client() as client:
        assert client.list().goals == []


@pytest.mark.parametrize("command", ["run", "plan"])
def test_an_unreachable_endpoint(goalq, store, command):
    url = f"http://127.0.0.1:{free_port()}/v1"
    assert_refused(goalq(command, "Buy tea", "--model", "m", "--base-url", url), "OPENAI_BASE_URL")


def test_an_unreachable_redis_is_named_without_its_password(spawn):
    port = free_port()
    url = f"redis://:hunter2-secret@127.0.0.1:{port}"
    for process in [spawn(*args, "--redis-url", url) for args in (["worker"], ["submit", "Buy tea"])]:
        ran = process.end()
        assert_refused(ran, "Cannot reach Redis", str(port))
        assert "hunter2" not in ran.err


@pytest.mark.parametrize("command", ["run", "submit"])
@pytest.mark.parametrize(
    ("args", "word"),
    [
        ([], "give a GOAL"),
        (["  "], "empty"),
        (["x" * 100_001 * 2], "100 kB"),
        (["Buy", "--strategy", "psychic"], "strategy"),
        (["Buy", "--max-tokens", "-1"], "max_tokens"),
        (["Buy", "--metadata", "oops"], "KEY=VALUE"),
        (["Buy", "--context", "[" * 5000], "nest"),
        (["Buy", "--output-schema", '{"type": 3}'], "output_schema"),
        (["Buy", "--output-schema", "{oops"], "not valid JSON"),
        (["--plan", "absent.json"], "absent.json"),
    ],
)
def test_a_bad_request(goalq, command, args, word):
    assert_refused(goalq(command, *args), word)
    assert not Path("home").exists()


@pytest.mark.parametrize("command", [["check"], ["submit", "--plan"], ["run", "--plan"]])
@pytest.mark.parametrize(
    ("name", "content", "word"),
    [
        ("cut.json", lambda: '{"steps": [', "not valid JSON"),
        ("empty.yaml", lambda: "", "empty"),
        ("bomb.yaml", lambda: BOMB, "aliases"),
        ("deep.json", lambda: "[" * 100 + "]" * 100, "64"),
        ("large.json", lambda: " " * 6_000_000, "5 MB"),
        ("many.json", lambda: "[" + ",".join(f'{{"id":{n},"task":"t"}}' for n in range(5001)) + "]", "5,000"),
    ],
)
def test_a_plan_file_that_cannot_be_used(goalq, store, command, name, content, word):
    Path(name).write_text(content())
    assert_refused(goalq(*command, name), word)


def test_run_names_every_fault_and_enqueues_nothing(goalq, store, tools, plan_file):
    plan = plan_file(
        {"id": "a", "tool": "prize", "depends_on": ["b"]},
        {"id": "b", "task": "Think", "depends_on": ["a"], "aproval": True},
    )
    assert_refused(goalq("run", "--plan", plan, "--tools", tools), "prize", "aproval", "cycle")
    assert goalq("list", "--json").json["goals"] == []


def test_max_cost_needs_a_price(goalq, store, use_model):
    with ScriptedModel() as model:
        use_model(model)
        assert_refused(goalq("run", "Buy tea", "--max-cost", 1), "max_cost", "scripted")
        assert model.requests == []


@pytest.mark.parametrize("command", [["show"], ["wait"], ["cancel"], ["retry"], ["run", "--resume"]])
def test_an_unknown_goal(goalq, store, command):
    assert_refused(goalq(*command, "nothing"), "no goal 'nothing'")


def test_tools_that_cannot_be_loaded(goalq, store):
    assert_refused(goalq("run", "Buy tea", "--tools", "absent.py"), "absent.py")


def test_flower_is_not_opened_to_the_network_without_a_login(goalq, store):
    from goalq.errors import InvalidInput
    from goalq_api.cli.commands.flower import _configure

    with pytest.raises(InvalidInput, match="--basic-auth"):
        _configure("0.0.0.0", 0, None)


def test_up_names_a_port_that_is_taken(goalq):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert_refused(goalq("up", "--port", 0, "--flower-port", port), str(port), "--flower-port")
