"""The manual's Python examples run, and its links and its generated tables are true."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from docs import generate
from goalq.testing import ScriptedModel
from tests.public_api.surface import RELEASES, programs, user_docs
from tests.support.fleet import Fleet
from tests.support.redis_server import RedisServer

ROOT = Path(__file__).parents[2]
MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "bench/README.md",
    *MANUAL,
    *sorted(ROOT.glob("examples/**/*.md")),
]


def text(page):
    return page.read_text(encoding="utf-8")


def examples():
    """Today's programs, and those of each release that the manual no longer has."""
    found = {code: name for name, code in programs(user_docs(ROOT)).items()}
    for commit, release in RELEASES.items():
        for name, code in release["programs"].items():
            found.setdefault(code, f"{commit}:{name}")
    return {name: code for code, name in found.items()}


EXAMPLES = examples()


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    model = ScriptedModel("Done.", planner={"steps": [{"id": "a", "task": "Do it"}]})
    with RedisServer(folder / "redis") as redis, model, Fleet(redis.url, folder, model.env) as fleet:
        fleet.start()
        yield {**model.env, "GOALQ_REDIS_URL": redis.url}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs(name, service, tmp_path):
    (tmp_path / "example.py").write_text(EXAMPLES[name], encoding="utf-8")
    ran = subprocess.run(
        [sys.executable, "example.py"], env=os.environ | service, capture_output=True, text=True, timeout=90
    )
    assert ran.returncode == 0, ran.stderr


def anchors(page):
    headings = re.findall(r"^#+ (.*)", text(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def is_broken(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return not target.exists() or (anchor and anchor not in anchors(target))


def test_every_link_leads_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!https?:)([^) ]+)\)", text(page))]
    assert [(page.name, link) for page, link in links if is_broken(page, link)] == []


def test_the_readme_lists_every_page():
    readme = text(ROOT / "README.md")
    assert [page.name for page in MANUAL if page.relative_to(ROOT).as_posix() not in readme] == []


@pytest.mark.parametrize("page", generate.PAGES, ids=lambda page: page.name)
def test_the_generated_tables_are_current(page):
    assert text(page) == generate.regenerated(page), "Run: uv run python -m docs.generate"
