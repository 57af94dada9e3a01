import base64
import json

import pytest

from tests.files.samples import PNG
from tests.http.harness import ok, problem
from tests.workers.harness import task

PLAN = json.dumps([task("a")])


def test_a_form_has_files_and_fields(site, stage):
    stage.script(step=lambda request: f"{len(request.images)} image, {'绿茶' in request.text}")
    large = PNG + bytes(6_000_000)
    files = [("files", ("价格.csv", "绿茶,4.5".encode())), ("files", ("C:\\fakepath\\cat.png", large))]
    fields = {"goal": "2024", "plan": PLAN, "max_model_calls": "1", "priority": "high"}
    goal = site.settled(ok(site.post("/v1/goals", data=fields, files=files), 202))
    assert (goal["goal"], goal["answer"]) == ("2024", "1 image, True")
    assert site.get(f"/v1/goals/{goal['id']}/artifacts/cat.png").content == large
    assert "files" not in ok(site.get(f"/v1/goals/{goal['id']}/fields"))["fields"]


def test_json_has_files_as_base64_or_text(site, stage):
    stage.script(step=lambda request: str(request.images == [PNG] and "a note" in request.text))
    files = [
        {"name": "cat.png", "base64": base64.b64encode(PNG).decode()},
        {"name": "n.txt", "text": "a note"},
    ]
    assert site.run(task("a"), files=files)["answer"] == "True"


@pytest.mark.parametrize(
    ("parts", "status", "words"),
    [
        ({"files": (None, "notes.txt")}, 422, "files=@PATH"),
        ({"photo": ("a.png", PNG)}, 422, "named 'files'"),
        ({"max_cost": (None, "lots")}, 422, "max_cost"),
        ({"files": ("big.bin", 20_000_001)}, 413, "20 MB"),
    ],
)
def test_a_bad_form_is_refused_by_its_cause(site, parts, status, words):
    parts = {key: (name, bytes(v) if isinstance(v, int) else v) for key, (name, v) in parts.items()}
    assert words in problem(site.post("/v1/goals", data={"goal": "Go"}, files=parts), status)


def test_a_broken_form_is_refused(site):
    headers = {"Content-Type": "multipart/form-data; boundary=x"}
    assert "form" in problem(site.post("/v1/goals", content=b"nonsense", headers=headers), 422)
