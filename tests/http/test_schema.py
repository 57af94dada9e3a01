"""schemathesis against a live server, with real goals behind the paths.

FUZZ_PHASES=coverage,fuzzing,stateful FUZZ_EXAMPLES=50 pytest tests/http/test_schema.py -s
"""

import os
import subprocess
import sys
from collections import defaultdict

import pytest

import goalq
from goalq.testing import call
from tests.http.harness import KEYS, OWN, ok, serving
from tests.workers.harness import step, task

PHASES, EXAMPLES = os.environ.get("FUZZ_PHASES", "fuzzing"), os.environ.get("FUZZ_EXAMPLES", "4")


@goalq.tool(effect="read")
def save():
    """Save a file."""
    return goalq.save_artifact("a.txt", "text")


MORE_TOOLS = (save,)


def paths(site, stage):
    """For each operation, path parameters that lead to something."""
    ask = call("ask_user", question="Which?")
    stage.roles = defaultdict(lambda: lambda r: ask if r.step == "ask" and not r.turn else "ok")
    ended = {"id": site.run(step("a", "save"), task("b"))["id"], "step": "b", "name": "a.txt"}
    found = dict.fromkeys(
        ("get_goal", "stream_events", "get_step", "get_artifact", "list_notices", "get_conversation"), ended
    )
    for operation in (
        "approve",
        "reject",
        "answer",
        "patch_plan",
        "cancel_goal",
        "retry_goal",
        "send_message",
    ):
        goal = site.run(task("ask", approval=operation != "answer"), tools=["ask_user"])
        found[operation] = {"id": goal["id"], "entry": goal["waiting"][0]["id"]}
    for verb in ("get", "remove"):
        ok(site.post("/v1/schedules", json={"id": verb, "cron": "0 0 1 1 *", "goal": "x"}), 201)
        ok(site.put(f"/v1/templates/{verb}", json={"plan": [step("a")]}))
        found |= {f"{verb}_schedule": {"id": verb}, f"{verb}_template": {"name": verb}}
    return found


def configuration(found):
    lines = []
    for operation, values in found.items():
        given = ", ".join(f'"path.{name}" = "{value}"' for name, value in values.items())
        lines += ["[[operations]]", f'include-operation-id = "{operation}"', f"parameters = {{ {given} }}"]
    return "\n".join(lines)


@pytest.mark.timeout(0 if "FUZZ_PHASES" in os.environ else 600)
def test_no_5xx_and_no_departure_from_the_schema(stage, tmp_path):
    # With no webhook hosts listed, a made-up URL is refused and never reached.
    with serving(stage.redis.url, api_keys=KEYS, http={"requests_per_minute": 10**6}) as site:
        (tmp_path / "schemathesis.toml").write_text(configuration(paths(site, stage)), encoding="utf-8")
        command = [sys.executable, "-m", "schemathesis.cli", "run", str(site.base_url.join("/openapi.json"))]
        command += ["-H", f"Authorization: {OWN['Authorization']}", "--no-color", "--request-timeout", "60"]
        command += ["--phases", PHASES, "--max-examples", EXAMPLES, "--seed", "6", "--no-shrink"]
        # A body can fit the schema and still be refused: no schema can say that a plan has no cycle.
        command += ["--checks", "all", "--exclude-checks", "positive_data_acceptance"]
        command += ["--suppress-health-check", "all", "--generation-database", "none"]
        result = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
        operations = sum(map(len, ok(site.get("/openapi.json"))["paths"].values()))
    print(result.stdout, result.stderr)
    assert result.returncode == 0 and f"Tested: {operations}\n" in result.stdout
