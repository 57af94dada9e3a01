"""What the third saved store has and the second does not."""

from pathlib import Path

import pytest

from goalq.store import usage
from tests.formats import tools
from tests.formats.opening import opened
from tests.support.waiting import until


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with opened(Path(__file__).with_name("format-3.json"), tmp_path_factory.mktemp("store")) as client:
        yield client


def test_what_was_undone_or_missing_is_kept_and_totalled(client, monkeypatch):
    assert [(made.tool, made.undone) for made in client.handle("undone").effects()] == [("charge", True)]
    assert client.get("partial").missing == ["missing call: email {}"]
    monkeypatch.setattr(usage, "DAYS_KEPT", 36_500)  # The saved day must not age out.
    assert sum(row.partial for row in client.usage(since=client.get("partial").created_at).rows) == 1


def test_an_undo_goes_on_and_hands_over_its_key(client):
    assert client.get("behind").waits_for_goal == "undoing"
    client.handle("undoing").approve()
    until(lambda: client.get("behind").answer == "next")
    assert (client.get("undoing").status, tools.voided) == ("failed", ["charge of A-1"])


def test_a_secret_reaches_its_tool(client):
    client.handle("secret").approve()
    assert client.handle("secret").wait(60).answer == len("t0k3n-of-al")


def test_an_outsiders_value_still_waits_for_approval(client):
    handle = client.handle("untrusted")
    assert [waiting.args["to"] for waiting in handle.wait(60).waiting] == ["eve"]
    handle.approve()
    assert handle.wait(60).answer == "turn 1: ['sent to eve']"


def test_code_goes_on_from_its_recorded_read(client):
    assert client.handle("computing").wait(60).answer == 42
    assert tools.calls.count(("computing", "sum")) == 1


def test_a_wording_still_matches(client):
    goal = client.submit("Greet Kim").wait(60)
    assert (goal.template, goal.answer) == ("worded", "Kim")
