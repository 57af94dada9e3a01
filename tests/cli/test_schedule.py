import json
from datetime import UTC, datetime
from pathlib import Path

from goalq_workers.testing import local_goalq
from tests.cli.test_bad_input import assert_refused
from tests.support.waiting import until


def test_schedules_are_added_listed_and_removed(goalq, store):
    timing = ["--at", "2999-01-31 09:00", "--timezone", "Asia/Shanghai"]
    added = goalq("schedule", "add", "写早报\x1b[2J", *timing, "--id", "早报", "--max-tokens", 900)
    assert (added.status, added.out) == (0, "早报\n") and "Asia/Shanghai: Thu 2999-01-31 09:00" in added.err
    shown = goalq("schedule", "show", "早报", "--json").json
    assert shown["next_at"].startswith("2999-01-31T01:00:00") and shown["goal"]["max_tokens"] == 900

    daily = goalq("schedule", "add", "Tidy", "--cron", "30 9 * * *", "--overlap", "wait").out.strip()
    details = goalq("schedule", "show", daily).out
    assert details.count("09:30") == 3 and "overlap: wait" in details
    assert "写早报\\x1b[2J" in goalq("schedule", "list").out
    assert goalq("schedule", "list", "--tenant", "other", "--json").json == {"schedules": []}

    assert goalq("schedule", "remove", "早报").status == 0
    assert [found["id"] for found in goalq("schedule", "list", "--json").json["schedules"]] == [daily]
    assert_refused(goalq("schedule", "remove", "早报"), "no schedule")
    assert_refused(goalq("schedule", "add", "Tidy", "--cron", "61 * * * *"), "bad minute")
    assert_refused(goalq("schedule", "add", "--cron", "@daily"), "give a GOAL")


def test_a_template_is_scheduled_with_its_parameters(goalq, store):
    steps = [{"id": "a", "tool": "calculator", "args": {"expression": "2 * ${params.n}"}}]
    Path("double.json").write_text(json.dumps({"params": {"n": {"type": "integer"}}, "steps": steps}))
    assert goalq("template", "save", "double", "double.json").status == 0
    assert len(goalq("template", "list", "--json").json["templates"]) == 1
    adding = ["schedule", "add", "--template", "double", "--id", "x", "--at", datetime.now(UTC).isoformat()]
    assert_refused(goalq(*adding, "--param", "n=many"), "many")
    assert goalq(*adding, "--param", "n=21").status == 0
    with local_goalq(redis_url=store) as client:
        assert client.handle(until(lambda: client.get_schedule("x").last_goal)).wait(60).answer == 42
