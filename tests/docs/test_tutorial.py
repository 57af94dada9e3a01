"""Follows docs/tutorial.md in an empty folder: saves its files, runs its commands and checks their output."""

import os
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from goalq.testing import ScriptedModel
from tests.public_api.surface import RELEASES
from tests.support.redis_server import server_program

TODAY = (Path(__file__).parents[2] / "docs/tutorial.md").read_text(encoding="utf-8")
PAGES = {release["tutorial"]: commit for commit, release in RELEASES.items() if release["tutorial"]}
PAGES[TODAY] = "today"
END = "-- end of block --"


def planner(request):
    order = "A-2" if "Refund order A-2" in request.text else "A-1"
    total = {"id": "total", "tool": "order_total", "args": {"order_id": order}}
    pay = {"id": "pay", "tool": "refund", "args": {"order_id": order, "amount": "${total}"}}
    return {"steps": [total, pay] if order == "A-2" else [total]}


def run_in_one_shell(commands, env):
    """Return what each command printed. A worker that a failure leaves in the background is stopped."""
    script = "trap 'jobs -p | xargs -r kill' EXIT\nexec 2>&1\n" + f"echo '{END}'\n".join(commands)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    with subprocess.Popen(
        ["bash", "-c", script], env=os.environ | env | {"PATH": path}, stdout=subprocess.PIPE, text=True
    ) as shell:
        try:
            return shell.communicate(timeout=240)[0].split(END)
        finally:
            shell.terminate()


@pytest.mark.timeout(300)
@pytest.mark.parametrize("page", PAGES, ids=PAGES.values())
def test_the_tutorial_prints_what_it_shows(page):
    # The one `bash` block, which installs goalq and names a model, is left out.
    blocks = re.findall(r"^```(python|sh|text)\n(.*?)^```", page, re.S | re.M)
    server_program()
    for kind, code in blocks:
        if kind == "python":
            Path(code.splitlines()[0].removeprefix("# ")).write_text(code, encoding="utf-8")
    steps = [
        (code, shown if below == "text" else "")
        for (kind, code), (below, shown) in pairwise([*blocks, ("", "")])
        if kind == "sh"
    ]

    with ScriptedModel(planner=planner) as model:
        outputs = run_in_one_shell([code for code, _ in steps], model.env)

    for (code, shown), output in zip(steps, outputs, strict=True):
        for line in shown.splitlines():
            pattern = re.escape(line).replace(re.escape("..."), ".*")
            assert re.search(f"^{pattern}$", output, re.M), f"{code}printed:\n{output}"
    assert Path("refunds.csv").read_text() == "c-17,A-2,120\n"
    assert len(model.calls("planner")) == 2
