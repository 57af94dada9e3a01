import io
import json
from pathlib import Path

import pytest

from goalq.errors import InvalidInput, LimitExceeded
from goalq.plan.load import read_plan_file

PLAN = {"goal": "比较价格", "steps": [{"id": "a", "tool": "t", "args": {"url": "http://x/*,]"}}]}
YAML = "goal: 比较价格\nsteps:\n  - id: a\n    tool: t\n    args:\n      url: http://x/*,]\n"
JSON = json.dumps(PLAN, ensure_ascii=False, indent="\t")


def read(content, name="plan.yaml"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_plan_file(name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize(("text", "name"), [(YAML, "p.yml"), (JSON, "p.json")], ids=["yaml", "json"])
def test_encodings(text, name, encoding):
    assert read(text.replace("\n", "\r\n").encode(encoding), name) == PLAN


def test_a_legacy_encoding_is_read_only_where_it_is_clear():
    assert read("steps: []\ngoal: 価格をしらべる".encode("shift_jis"))["goal"] == "価格をしらべる"
    with pytest.raises(InvalidInput, match="save it as UTF-8"):
        read("goal: café crème".encode("cp1252"))


def test_damaged_text_is_refused():
    with pytest.raises(InvalidInput, match=r"plan\.yaml.* save it as UTF-8"):
        read(b"steps: []\ngoal: " + "比较价格".encode() + b"\xff")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("goal: 比较价格\nsteps:\n\t- id: a\n\t  tool: t\n\t  args:\n\t\t\turl: http://x/*,]\n", "p.yaml"),
        (YAML.replace("goal: ", "goal:\xa0"), "p.yaml"),
        (f"---\n{YAML}---\n", "p.yaml"),
        (f"```json\n{JSON}\n```\n", "p.txt"),
        (f"// Prices\n{JSON[:-2]}, /* last */\n}}", "p.json"),
        (JSON, "p.yaml"),
        (YAML, "plan"),
    ],
)
def test_layouts(text, name):
    assert read(text, name) == PLAN


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(YAML.encode("utf-16"))))
    assert read_plan_file("-") == PLAN


@pytest.mark.parametrize(
    ("typed", "name"),
    [(typed, "p.yaml") for typed in ("1.10", "010", "no", "1e3", "True", "12:30", "2026-01-05")]
    + [(typed, "p.json") for typed in ("1.10", "1e3", "-0", "true")],
)
def test_ids_are_read_as_typed(typed, name):
    [step] = read(f'[{{"id": {typed}, "depends_on": [{typed}], "soft_depends_on": {typed}}}]', name)
    assert step == {"id": typed, "depends_on": [typed], "soft_depends_on": typed}


def test_yaml_arguments_are_numbers_only_where_json_agrees():
    texts = ["no", "on", "12:30", "010", "0x1F", "1_000", "+8613800000000", "2026-01-05", ".nan"]
    [step] = read(f"- args:\n    on: [{', '.join(texts)}]\n    id: [4.50, 1e3, -7, true, ~, '1', !!str 2]")
    assert step["args"] == {"on": texts, "id": [4.5, 1000.0, -7, True, None, "1", "2"]}


def test_an_anchor_can_be_defined_again():
    assert read("args: [&a x, *a, &a y, *a]") == {"args": ["x", "x", "y", "y"]}


def test_aliases_and_merges():
    steps = read("- &base {id: &n 1.10, retries: 1}\n- {id: b, <<: *base, args: {n: *n, '<<': 1}}")
    assert steps == [{"id": "1.10", "retries": 1}, {"id": "b", "retries": 1, "args": {"n": 1.1, "<<": 1}}]


@pytest.mark.parametrize(
    ("text", "name", "said"),
    [
        (
            "- id: a\n  approval: true\n  approval: false",
            "p.yaml",
            "line 3: the key 'approval' is given twice",
        ),
        ('[{"id": "}", "args": {"id": 1},\n"id": 2}]', "p.json", "line 2: the key 'id' is given twice"),
        ('{"steps": [\n{"id": "a" "task": 1}]}', "plan", "line 2, column 12"),
        ('{"steps": [', "p.json", "ends too early"),
        ("[,]", "p.json", "not valid JSON"),
        ('[{"id": 010}]', "p.json", "put it in quotes"),
        ("- id: a\n  task: Note: this", "p.yaml", "line 2.*quote text"),
        ("- id: a\n  task：查价格\n  agent: b", "p.yaml", "plain colon"),
        ("- id: a\n  task: \x07", "p.yaml", "line 2.*control character"),
        ("a:\n\tb: |\n\t\tx\n\t\t\ty", "p.yaml", "line 2.*not tabs"),
        ("- !!python/name:os.getcwd ''", "p.yaml", "has no meaning in a plan"),
        ("- *absent", "p.yaml", "no &absent"),
        ("- a\n---\n- b", "p.yaml", "second document"),
        ("# nothing\n", "p.yaml", "is empty"),
        pytest.param(f"[{'9' * 5000}]", "p.json", "4,300 digits", id="long number"),
    ],
)
def test_errors_name_the_file_and_the_cause(text, name, said):
    with pytest.raises(InvalidInput, match=f"^{name}.*{said}"):
        read(text, name)


@pytest.mark.parametrize("path", ["absent.json", "."])
def test_a_path_that_cannot_be_read(path):
    with pytest.raises(InvalidInput, match="Cannot read the plan file"):
        read_plan_file(path)


def doubling(form):
    return "a0: &a0 {k: v}\n" + "".join(f"a{n + 1}: &a{n + 1} {form.format(n)}\n" for n in range(100))


@pytest.mark.parametrize(
    ("text", "name", "limit"),
    [
        (" " * 5_000_001, "p.json", "5 MB"),
        (doubling("[*a{0}, *a{0}]"), "p.yaml", "5 MB"),
        (doubling("{{<<: [*a{0}, *a{0}]}}"), "p.yaml", "5 MB"),
        (doubling("[*a{0}]"), "p.yaml", "nesting is 64"),
        ("&a [*a]", "p.yaml", "nesting is 64"),
        ("- " * 100_000, "p.yaml", "nesting is 64"),
        ("[" * 100_000 + "]" * 100_000, "p.json", "nesting is 64"),
        ("[" * 65 + "]" * 65, "p.json", "nesting is 64"),
    ],
    ids=["bytes", "aliases", "merges", "deep aliases", "loop", "deep yaml", "deep json", "just too deep"],
)
def test_limits(text, name, limit):
    with pytest.raises(LimitExceeded, match=limit):
        read(text, name)
